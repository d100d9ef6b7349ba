"""Removal of white noise: Wiener filters in three bases, combined by Stein's unbiased estimate of their error."""

import math

import numpy as np

from pyrecon.kernels.blurring import blur_axes
from pyrecon.kernels.runtime import thread_count
from pyrecon.methods.blocks import plan_blocks
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.problem import Problem

_NEIGHBOURS = 300  # coefficients whose power is averaged
_CORNER = 400  # the least coefficients to read the noise level from
_SNAPSHOTS_PER_POD = 512
_PROBE = 0.2  # of the noise level
_MEDIAN_SQUARE = 0.4549  # of a standard normal value


def denoise(problem: Problem) -> np.ndarray:
    """Of a problem whose gaps are filled."""
    from scipy.optimize import nnls

    clean = np.full_like(problem.values, np.nan)
    rng = np.random.default_rng(problem.seed)
    for block in plan_blocks(problem):
        part = block.cut(problem)
        values = np.where(part.solid, np.nan, block.take(problem.values))
        fluid = ~np.isnan(values)
        if not fluid.reshape(len(values), -1).any(axis=1).all():
            block.paste(clean, values, fluid)
            continue
        # Solids and skipped snapshots take smooth values, so that their edges do not ring.
        interpolate(values, np.zeros((1,) * values.ndim, bool), part.grid)
        column = (-1, *[1] * (values.ndim - 1))
        levels = np.array([component.mean(dtype=np.float64) for component in values], values.dtype).reshape(column)
        units = part.survey.fluctuations().astype(values.dtype).reshape(column)
        noisy = (values - levels) / units
        noise = np.array([_noise_level(component) for component in noisy], values.dtype).reshape(column) + 1e-7
        noisy /= noise

        removed = _removed(noisy)
        probe = rng.standard_normal(noisy.shape, noisy.dtype)
        # Each filter should remove as much as its output varies with its input.
        varied = [
            np.vdot(probe, new - old) / _PROBE
            for new, old in zip(_removed(noisy + _PROBE * probe), removed, strict=True)
        ]
        flat = np.reshape(removed, (len(removed), -1))
        products = (flat @ flat.T).astype(np.float64)
        root = np.linalg.cholesky(products + (1e-4 * np.trace(products) + 1e-9) * np.eye(len(flat)))
        shares = nnls(root.T, np.linalg.solve(root, varied))[0]
        shares = (shares / max(1, shares.sum() / 1.1)).astype(values.dtype)
        block.paste(clean, values - np.tensordot(shares, removed, 1) * noise * units, fluid)
    return clean


def _cosines(array: np.ndarray, axes: range, inverse: bool = False) -> np.ndarray:
    from scipy import fft

    return (fft.idctn if inverse else fft.dctn)(array, axes=axes, norm="ortho", workers=thread_count())


def _noise_level(component: np.ndarray) -> float:
    """From the highest wavenumbers and frequencies, where a flow has least energy."""
    share = max(0.25, min(0.5, (_CORNER / component.size) ** (1 / max(1, component.squeeze().ndim))))
    corner = _cosines(component, range(component.ndim))[*(slice(-math.ceil(share * n), None) for n in component.shape)]
    return math.sqrt(np.median(corner**2) / _MEDIAN_SQUARE)


def _removed(noisy: np.ndarray) -> list[np.ndarray]:
    """What each filter takes for noise of unit variance: in cosines, in POD modes' cosines, and in POD modes."""
    everything, space = range(1, noisy.ndim), range(1, noisy.ndim - 1)
    in_cosines = _cosines(_noise_part(_cosines(noisy, everything), 1.0, noisy.ndim - 1), everything, inverse=True)
    in_both, in_modes = np.empty_like(noisy), np.empty_like(noisy)
    times = noisy.shape[-1]
    for part in np.array_split(np.arange(times), -(-times // _SNAPSHOTS_PER_POD)):
        snapshots = (..., slice(part[0], part[-1] + 1))
        matrix = noisy[snapshots].reshape(-1, len(part))
        precise = matrix.astype(np.float64)
        squares, modes = np.linalg.eigh(precise.T @ precise)
        modes = modes.astype(noisy.dtype)
        amplitudes = (matrix @ modes).reshape(*noisy.shape[:-1], -1)
        # Modes fitted to noise hold more than their share of it, up to the Marchenko-Pastur edge.
        floor = np.clip(squares / len(matrix), 1, (1 + math.sqrt(len(part) / len(matrix))) ** 2).astype(noisy.dtype)
        by_wavenumber = _cosines(_noise_part(_cosines(amplitudes, space), floor, len(space)), space, inverse=True)
        for result, found in ((in_both, by_wavenumber), (in_modes, _noise_part(amplitudes, floor, len(space)))):
            result[snapshots] = (found.reshape(matrix.shape) @ modes.T).reshape(found.shape)
    return [in_cosines, in_both, in_modes]


def _noise_part(coefficients: np.ndarray, floor: float | np.ndarray, axes: int) -> np.ndarray:
    """Wiener's estimate of the noise, with each coefficient's power averaged along the first `axes` of the grid."""
    lengths = coefficients.shape[1 : 1 + axes]
    width = min(4.0, _NEIGHBOURS ** (1 / max(1, sum(length > 1 for length in lengths))) / 3.5)
    weights = blur_axes(np.ones(lengths, coefficients.dtype), lengths, width)
    power = np.square(coefficients, order="C")
    for component in power:
        blur_axes(component, lengths, width)
    power /= weights.reshape(*lengths, *[1] * (coefficients.ndim - 1 - axes))
    return coefficients * (floor / np.maximum(power, floor))
