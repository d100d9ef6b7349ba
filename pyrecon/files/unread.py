"""Arrays that stay in their file until a part is asked for. They hold a path, so they can be sent to a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

_MAPPED_BYTES = 1 << 24


class _Unread(BackendArray):
    def __init__(self, fetch: Callable[[tuple[Any, ...]], np.ndarray], shape: tuple[int, ...], dtype: Any) -> None:
        self._fetch, self.shape, self.dtype = fetch, shape, np.dtype(dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._fetch)


def unread(fetch: Callable[[tuple[Any, ...]], Any], shape: tuple[int, ...], dtype: Any) -> Any:
    """The data of a variable. `fetch` takes an integer or a slice for each axis."""
    return indexing.LazilyIndexedArray(_Unread(fetch, shape, dtype))


def unread_map(mapped: np.memmap) -> Any:
    """The same values. Every page of a map that is touched counts as the process's memory; here few are at a time."""
    order = "F" if np.isfortran(mapped) else "C"
    remap = partial(np.memmap, Path(str(mapped.filename)), mapped.dtype, "r", mapped.offset, mapped.shape, order)
    return unread(partial(_read_mapped, remap), mapped.shape, mapped.dtype)


def slabs(view: np.ndarray) -> Iterator[tuple[slice, ...]]:
    """Indices that cover a view of a mapped file, each within a short run of the file."""
    if not view.size:
        return
    parts = [tuple(slice(0, length) for length in view.shape)]
    while parts:
        part = parts.pop()
        spans = [(s.stop - s.start - 1) * abs(stride) for s, stride in zip(part, view.strides, strict=True)]
        if sum(spans) <= _MAPPED_BYTES:
            yield part
            continue
        axis = int(np.argmax(spans))
        middle = (part[axis].start + part[axis].stop) // 2
        halves = slice(middle, part[axis].stop), slice(part[axis].start, middle)
        parts += [(*part[:axis], half, *part[axis + 1 :]) for half in halves]


def _read_mapped(remap: Callable[[], np.memmap], key: tuple[Any, ...]) -> np.ndarray:
    view = remap()[*key, ...]
    values = np.empty_like(view, subok=False)
    for slab in slabs(view):
        values[slab] = remap()[*key, ...][slab]
    return values
