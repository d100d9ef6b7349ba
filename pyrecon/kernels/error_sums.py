"""The sums behind every error figure, in one pass over truth and estimate."""

from typing import NamedTuple

import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks


class ErrorSums(NamedTuple):
    """Each is (component, time). All but `largest` are sums of squares."""

    error: np.ndarray
    size: np.ndarray
    gap_error: np.ndarray
    gap_size: np.ndarray
    gap_fluctuation: np.ndarray  # of the truth about each point's time mean
    largest: np.ndarray  # absolute error


_SUM_COUNT = len(ErrorSums._fields)
Components = list[np.ndarray] | np.ndarray


def error_sums(truth: Components, estimate: Components, filled: Components, solid: Components) -> ErrorSums:
    """Over the fluid points that the truth has. Each argument holds one (*space, time) array a component."""
    return ErrorSums(
        *np.stack([_of_component(*parts) for parts in zip(truth, estimate, filled, solid, strict=True)], 1)
    )


def _of_component(*arrays: np.ndarray) -> np.ndarray:
    truth = arrays[0]

    def of_rows(rows: slice) -> np.ndarray:
        # Fresh copies of one type and order, so that the kernel is compiled once.
        typed = zip(arrays, (float, float, bool, bool), strict=True)
        return _sums(*(np.array(array[rows], dtype, order="C").reshape(-1, truth.shape[-1]) for array, dtype in typed))

    parts = np.array(in_threads(of_rows, row_chunks(len(truth), truth[0].size)))
    return np.concatenate([parts[:, :-1].sum(axis=0), parts[:, -1:].max(axis=0)])


@compiled
def _sums(truth: np.ndarray, estimate: np.ndarray, filled: np.ndarray, solid: np.ndarray) -> np.ndarray:
    sums = np.zeros((_SUM_COUNT, truth.shape[1]))
    for point in range(truth.shape[0]):
        total = count = 0.0
        for time in range(truth.shape[1]):
            counts = (truth[point, time] == truth[point, time]) & ~solid[point, time]
            total += truth[point, time] if counts else 0.0
            count += counts
        for time in range(truth.shape[1]):
            value = truth[point, time]
            counts = (value == value) & ~solid[point, time]
            is_gap = counts & filled[point, time]
            error = abs(value - estimate[point, time]) if counts else 0.0
            sums[0, time] += error**2
            sums[1, time] += value**2 if counts else 0.0
            sums[2, time] += error**2 if is_gap else 0.0
            sums[3, time] += value**2 if is_gap else 0.0
            sums[4, time] += (value - total / count) ** 2 if is_gap else 0.0
            sums[5, time] = max(sums[5, time], error)
    return sums
