"""Copies between memory orders."""

from collections.abc import Iterator

import numpy as np

from pyrecon.kernels.runtime import in_threads

_VALUES_PER_TASK = 1 << 21
_VALUES_IN_CACHE = 1 << 16


def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """`target[...] = source`, threaded, and in cache-sized blocks when that transposes."""
    transposes = not source.flags.c_contiguous

    def copy(pair: tuple[np.ndarray, np.ndarray]) -> None:
        for to, origin in _halve(*pair, _VALUES_IN_CACHE, transposes) if transposes else [pair]:
            np.copyto(to, origin)

    in_threads(copy, _halve(target, source, _VALUES_PER_TASK, transposes))


def _halve(
    target: np.ndarray, source: np.ndarray, limit: int, compact: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if target.size <= limit:
        yield target, source
        return
    axis = int(np.argmax(target.shape if compact else np.greater(target.shape, 1)))
    middle = target.shape[axis] // 2
    for half in (slice(middle), slice(middle, None)):
        index = (*[slice(None)] * axis, half)
        yield from _halve(target[index], source[index], limit, compact)
