"""Linear and cubic-spline upscaling of (component, *space, time) arrays with no NaN."""

import math
from collections.abc import Sequence

import _pyrecon
import numpy as np

from pyrecon.kernels.runtime import in_threads, row_chunks, thread_count

_COARSE_VALUES_PER_TASK = 1 << 22  # bounds a thread's workspace
_SHORTEST_RUN = 64  # snapshots: shorter runs waste cache lines
_VALUES_WORTH_THREADS = 1 << 19


def resample_space(
    coarse: np.ndarray,
    shape: Sequence[int],
    axes: Sequence[np.ndarray],
    periods: Sequence[float],
    cubic: bool,
    cells: bool,
) -> np.ndarray:
    components, times = len(coarse), coarse.shape[-1]
    fine = np.empty((components, *shape, times), coarse.dtype)
    coordinates = [axis.tolist() for axis in axes]
    wanted = max(-(-thread_count() // components), coarse[0].size // _COARSE_VALUES_PER_TASK)
    step = math.ceil(times / max(1, min(wanted, times // _SHORTEST_RUN)))
    tasks = [(c, ..., slice(start, start + step)) for c in range(components) for start in range(0, times, step)]

    def resample(part: tuple) -> None:
        _pyrecon.resample(coarse[part], fine[part], coordinates, periods, cubic, cells)

    if fine.size < _VALUES_WORTH_THREADS:
        for part in tasks:
            resample(part)
    else:
        in_threads(resample, tasks)
    return fine


def resample_time(coarse: np.ndarray, count: int, times: np.ndarray, period: float, cubic: bool) -> np.ndarray:
    rows = coarse.reshape(-1, len(times), 1)
    fine = np.empty((len(rows), count, 1), coarse.dtype)

    def resample(chunk: slice) -> None:
        coordinates = [list(range(len(rows[chunk]))), times.tolist()]
        _pyrecon.resample(rows[chunk], fine[chunk], coordinates, [0, period], cubic, False)

    in_threads(resample, row_chunks(len(rows), count))
    return fine.reshape(*coarse.shape[:-1], count)
