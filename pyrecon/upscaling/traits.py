"""Quick measures of a (component, *space, time) field and of its grid."""

import math

import numpy as np

_RESOLVED = 3e-3  # fourth differences over first, below which splines are as good as exact
_STRETCH = 1.3  # the ratio of neighbouring steps up to which a grid is locally even
SAMPLE = 1 << 18  # values that are enough for a measure
_ROUGH_SAMPLE, _FEWEST_PACED_POINTS = 1 << 14, 128


def some_snapshots(values: np.ndarray, enough: int = SAMPLE) -> np.ndarray:
    return values[..., :: max(1, values.shape[-1] // max(8, enough // values[..., 0].size))]


def _differences(values: np.ndarray, order: int) -> float:
    """The root mean square over the space axes."""
    sample = some_snapshots(values).astype(float)
    axes = [axis for axis in range(1, sample.ndim - 1) if sample.shape[axis] > order]
    return math.sqrt(sum(np.square(np.diff(sample, order, axis)).mean() for axis in axes) / max(len(axes), 1))


def step_size(values: np.ndarray) -> float:
    return _differences(values, 1)


def is_resolved(component: np.ndarray) -> bool:
    return _differences(component[None], 4) <= _RESOLVED * _differences(component[None], 1)


def telling_lag(values: np.ndarray) -> int:
    """A lag over which the field changes about half as much as over one step in space, or more."""
    rows = values.reshape(-1, values.shape[-1])
    rows, lag = rows[:: max(1, rows.size // SAMPLE)], 1
    while lag < min(rows.shape[1] // 8, 8) and np.square(rows[:, 2 * lag :] - rows[:, : -2 * lag]).mean() < 0.25:
        lag *= 2
    return lag


def is_stretched(at: np.ndarray) -> bool:
    return len(at) > 2 and not np.allclose(np.diff(at), at[1] - at[0], rtol=1e-6, atol=0)


def is_ragged(at: np.ndarray) -> bool:
    return bool((np.abs(np.diff(np.log(np.diff(at)))) > math.log(_STRETCH)).any())


def pace(values: np.ndarray) -> float:
    """How sharply the field bends in time, against its change over one step in space."""
    ratios = []
    for component in values:
        rows = component.reshape(-1, values.shape[-1])
        count = min(len(rows), max(_FEWEST_PACED_POINTS, _ROUGH_SAMPLE // rows.shape[1]))
        # Steps of the golden ratio fall on no row or column of a grid.
        bends = np.diff(rows[(np.arange(count) * 0.618034 % 1 * len(rows)).astype(int)].astype(float), 2)
        step = _differences(some_snapshots(component[None], _ROUGH_SAMPLE), 1)
        ratios.append(np.square(bends).mean() / (step or 1.0) ** 2)
    return math.sqrt(np.mean(ratios))
