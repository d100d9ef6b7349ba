"""Fills of the NaN in a C-contiguous (component, *space, time) array, in place."""

from collections.abc import Sequence

import _pyrecon
import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks, thread_count

_SNAPSHOTS_PER_CACHE_LINE = 16
_VALUES_PER_CALL = 1 << 24  # Ctrl-C is heard between calls


def fill_in_space(values: np.ndarray, solid: np.ndarray, axes: Sequence[np.ndarray], nearest: bool) -> bool:
    """Delaunay or nearest-point interpolation in each snapshot. False if some snapshot had nothing measured."""
    components, *space, times = values.shape
    series = values.reshape(components, -1, times)
    solid = np.broadcast_to(solid, (len(solid), *space, solid.shape[-1]))
    solid = np.broadcast_to(solid.reshape(len(solid), -1, solid.shape[-1]), series.shape)
    threads = thread_count()
    # The threads' buffers together stay within an eighth of a large series.
    share = times // threads // (8 if values.size > _VALUES_PER_CALL else 1)
    block = min(max(share, 1), _SNAPSHOTS_PER_CACHE_LINE)
    step = block * threads * max(1, _VALUES_PER_CALL * times // (values.size * block * threads))
    coordinates = [axis.tolist() for axis in axes]
    complete = True
    for start in range(0, times, step):
        part = (..., slice(start, start + step))
        complete &= _pyrecon.fill_snapshots(series[part], solid[part], coordinates, nearest, block, threads)
    return complete


def fill_in_time(values: np.ndarray, times: np.ndarray, period: float, nearest: bool) -> None:
    """Linear or nearest interpolation at each point. The ends are held, unless `period` is positive."""
    rows = values.reshape(-1, len(times))
    in_threads(lambda chunk: _bridge(rows[chunk], times, period, nearest), row_chunks(*rows.shape))


def fill_with_field(values: np.ndarray, field: np.ndarray) -> None:
    """Give each missing value its point's value in the (component, *space) `field`."""
    rows = values.reshape(-1, values.shape[-1])
    levels = field.astype(values.dtype).ravel()
    in_threads(lambda chunk: _replace(rows[chunk], levels[chunk]), row_chunks(*rows.shape))


@compiled
def _replace(rows: np.ndarray, levels: np.ndarray) -> None:
    for row in range(len(rows)):
        values, level = rows[row], levels[row]
        for t in range(len(values)):
            values[t] = level if np.isnan(values[t]) else values[t]


@compiled
def _bridge(rows: np.ndarray, times: np.ndarray, period: float, nearest: bool) -> None:
    count = len(times)
    for values in rows:
        first, last = 0, count - 1
        while first < count and np.isnan(values[first]):
            first += 1
        if first == count:
            continue
        while np.isnan(values[last]):
            last -= 1
        before_time, before = times[last] - period, values[last if period > 0 else first]
        start = 0
        for end in range(count + 1):
            if end == count:
                after_time, after = times[first] + period, values[first if period > 0 else last]
            elif np.isnan(values[end]):
                continue
            else:
                after_time, after = times[end], values[end]
            for t in range(start, end):
                share = (times[t] - before_time) / (after_time - before_time) if after != before else 0.0
                values[t] = before + (round(share) if nearest else share) * (np.float64(after) - before)
            before_time, before, start = after_time, after, end + 1
