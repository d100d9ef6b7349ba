"""Gaussian sums along the leading axes of an array. BLAS would be as quick, but its idle threads spin for long."""

import math
from collections.abc import Sequence

import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks

_COLUMNS = 1024


def blur_axes(array: np.ndarray, lengths: Sequence[int], width: float) -> np.ndarray:
    """Blur `array` in place, seen as (*lengths, rest). The weights peak at 1, and nothing lies beyond the ends."""
    reach = math.ceil(2.5 * width)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2).astype(array.dtype)
    for axis, length in enumerate(lengths):
        slabs = array.reshape(math.prod(lengths[:axis]), length, -1)
        tasks = np.arange(len(slabs) * -(-slabs.shape[2] // _COLUMNS))
        chunks = row_chunks(len(tasks), 4 * length * min(_COLUMNS, slabs.shape[2]))
        in_threads(lambda chunk, slabs=slabs, tasks=tasks: _blur(slabs, weights, tasks[chunk]), chunks)  # type: ignore[misc]
    return array


@compiled
def _blur(slabs: np.ndarray, weights: np.ndarray, tasks: np.ndarray) -> None:
    _, length, columns = slabs.shape
    reach = len(weights) // 2
    old = np.empty((length, min(columns, _COLUMNS)), slabs.dtype)
    for task in tasks:
        slab, part = divmod(task, -(-columns // _COLUMNS))
        first, last = part * _COLUMNS, min((part + 1) * _COLUMNS, columns)
        for i in range(length):
            row, kept = slabs[slab, i, first:last], old[i]
            for k in range(len(row)):
                kept[k] = row[k]
        for i in range(length):
            row = slabs[slab, i, first:last]
            for j in range(max(i - reach, 0), min(i + reach + 1, length)):
                weight, kept = weights[j - i + reach] * (j != i), old[j]
                for k in range(len(row)):
                    row[k] += weight * kept[k]
