"""Threads and compilation for the kernels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_VALUES_PER_TASK = 1 << 21


def thread_count() -> int:
    """The cores this process may use. CPU affinity is the one limit that XLA obeys too."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(task: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`task` of each item, in order. Tasks should be short and release the GIL."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1:
        return [task(item) for item in items]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(task, items))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For loops with small matrices: idle BLAS threads spin, and take the cores from the kernels."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


def row_chunks(rows: int, row_length: int) -> list[slice]:
    """Rows in task-sized runs. They depend on the shape alone, so sums do not vary with the threads."""
    count = max(1, min(rows, rows * row_length // _VALUES_PER_TASK))
    return [slice(*ends) for ends in pairwise(rows * i // count for i in range(count + 1))]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba kernel that releases the GIL. Sums may be reordered, but NaN keeps its meaning."""
    import numba

    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere writable to keep the cache
        return numba.njit(**options)(function)
