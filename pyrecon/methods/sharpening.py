"""Gives back over half of the gradient energy that a fill loses.

The best estimate is smoother than the truth by the gradients of its own error. A small step along the fill's
curvature restores them in proportion to its length, but adds error only in proportion to its square.
"""

import numpy as np

_RESTORED = 0.55  # of the loss
_TOLERATED = 0.01  # loss, as a share of the gradient energy
_DEAREST = 0.1  # rise in the mean squared error
_LONG = 8  # snapshots, from which the time mean is left out
_SAMPLED_SNAPSHOTS = 16


def error_steepness(errors: np.ndarray) -> np.ndarray:
    """Per component, the squared gradients of an error field over its squares."""
    return np.array([_energy(part) / max(_squares(part), 1e-300) for part in errors])


def sharpen(filled: np.ndarray, gaps: np.ndarray, squared_errors: np.ndarray, steepness: np.ndarray) -> None:
    """Change `filled` at the `gaps`, whose mean `squared_errors` are given per component. Solids are NaN."""
    stride = max(1, filled.shape[-1] // _SAMPLED_SNAPSHOTS)
    for field, free, squared_error, steep in zip(filled, gaps, squared_errors, steepness, strict=True):
        errors = squared_error * np.count_nonzero(free)
        moving = field - (field.mean(axis=-1, keepdims=True) if field.shape[-1] >= _LONG else 0)
        sample = moving[..., ::stride]
        wanted = min(
            _RESTORED * steep * errors, steep * errors - _TOLERATED * _energy(sample) * field.size / sample.size
        )
        if wanted > 0 and (size := _squares(step := _curvature(moving) * free)) > 0:
            # The energy rises by 2·length·size + length²·energy(step), and the squared error by length²·size.
            length = wanted / (size + np.sqrt(size * size + wanted * _energy(step)))
            field += float(min(length, np.sqrt(_DEAREST * errors / size))) * step


def _slopes(field: np.ndarray, axis: int) -> np.ndarray:
    slopes = np.diff(field, axis=axis)
    slopes[np.isnan(slopes)] = 0
    return slopes


def _squares(field: np.ndarray) -> float:
    return float(np.einsum("i,i", field.ravel(), field.ravel(), dtype=np.float64))


def _energy(field: np.ndarray) -> float:
    return sum(_squares(_slopes(field, axis)) for axis in range(field.ndim - 1))


def _curvature(field: np.ndarray) -> np.ndarray:
    """Half the derivative of `_energy`."""
    curvature = np.zeros_like(field)
    for axis in range(field.ndim - 1):
        slopes, along = np.moveaxis(_slopes(field, axis), axis, 0), np.moveaxis(curvature, axis, 0)
        along[1:] += slopes
        along[:-1] -= slopes
    return curvature
