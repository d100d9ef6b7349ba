"""How the residual of a basis is correlated between neighbouring points."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

_LEAST_GAIN = 0.03  # of the residual's variance, with every neighbour measured; below it the residual counts as white
_LEAST_EIGENVALUE = 1e-5
_MOST_VALUES = 1 << 21  # more snapshots than this would take time and change little


def neighbour_correlations(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `offsets` and `correlations` of a basis, from (snapshot, component, *space) residuals with NaN."""
    residuals = residuals[:: -(-residuals.size // _MOST_VALUES)]
    offsets = _offsets(residuals.shape[2:])
    places = np.vstack([offsets, np.zeros(3, np.int32)])
    correlations = np.array([_correlations(component, places) for component in residuals.swapaxes(0, 1)])
    if (1 / np.linalg.inv(correlations)[:, -1, -1]).min() > 1 - _LEAST_GAIN:
        return no_neighbours(residuals.shape[1])
    return offsets, correlations


def no_neighbours(components: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((0, 3), np.int32), np.ones((components, 1, 1))


def _offsets(space: Sequence[int]) -> np.ndarray:
    """Two steps each way along each axis and, in a plane, the diagonals: twelve at most."""
    units = [(unit, length) for unit, length in zip(np.eye(3, dtype=np.int32), space, strict=False) if length > 1]
    steps = [unit * distance for unit, length in units for distance in (1, 2) if distance < length]
    if len(units) == 2:
        steps += [units[0][0] + units[1][0], units[0][0] - units[1][0]]
    return np.array([sign * step for step in steps for sign in (-1, 1)], np.int32).reshape(-1, 3)


def _correlations(fields: np.ndarray, places: np.ndarray) -> np.ndarray:
    # From differences between neighbours, which gaps disturb far less than they do products.
    matrix, variance = np.eye(len(places)), _mean_square(fields)
    by_lag: dict[tuple[int, ...], float] = {}
    for first, second in combinations(range(len(places)), 2):
        lag = max(tuple(places[first] - places[second]), tuple(places[second] - places[first]))
        if lag not in by_lag:
            ahead, behind = (_shifted(fields, np.multiply(lag, sign)) for sign in (1, -1))
            spread = _mean_square(ahead - behind)
            by_lag[lag] = max(1 - spread / (2 * variance), -1) if variance > 0 and spread >= 0 else 0
        matrix[first, second] = matrix[second, first] = by_lag[lag]
    # A negative eigenvalue shows how large the errors of these estimates are.
    ridge = _LEAST_EIGENVALUE + 2 * max(-np.linalg.eigvalsh(matrix)[0], 0)
    return (matrix + ridge * np.eye(len(matrix))) / (1 + ridge)


def _shifted(fields: np.ndarray, lag: np.ndarray) -> np.ndarray:
    return fields[(slice(None), *(slice(step, None) if step >= 0 else slice(step) for step in lag[: fields.ndim - 1]))]


def _mean_square(values: np.ndarray) -> float:
    count = np.count_nonzero(values == values)
    return float(np.fmax(values * values, 0).sum(dtype=float)) / count if count else np.nan
