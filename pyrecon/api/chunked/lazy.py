"""`pyrecon.in_chunks`, and its result, whose fields are Dask arrays."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import checks
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece, fade_in
from pyrecon.api.chunked.run import ChunkedRun
from pyrecon.api.chunked.summary import Totals
from pyrecon.api.series import is_labelled
from pyrecon.cluster import current_client
from pyrecon.errors import InputError
from pyrecon.extras import require
from pyrecon.memory import as_bytes

_MASKS = ("filled", "solid", "outliers")


def in_chunks(
    operation: Callable[..., Any], data: Any, *, memory: str | int | None = None, client: Any = None, **options: Any
) -> "ChunkedResult":
    """`operation(data, **options)`, chunk by chunk along time, and only when the result is written or computed.

    operation: `pyrecon.repair`, `pyrecon.upscale`, or the method of that name of a basis or a trained model.
    data: an xarray object, opened lazily or backed by Dask.
    memory: what the process that works on a chunk may take, such as "2GB". By default, most of what is free.
    client: the Dask client that `pyrecon.write` computes on. By default the current one, if any.
    """
    if not is_labelled(data):
        raise InputError("only xarray objects are taken in chunks; open the file with read(), or wrap the array")
    dataset = data if isinstance(data, xr.Dataset) else data.to_dataset(name=data.name or "data")
    outline = Outline(operation, dataset, options)
    limit = None if memory is None else as_bytes(memory)
    return ChunkedResult(ChunkedRun(operation, outline, options, limit, client or current_client()), data)


class ChunkedResult:
    """A result that is not computed yet. `pyrecon.write` computes it as it writes."""

    def __init__(self, run: ChunkedRun, given: xr.Dataset | xr.DataArray) -> None:
        self.run, self._given = run, given
        self.axes = run.outline.series.layout.letters
        self.history = np.empty(0)  # each chunk has its own

    data = cached_property(lambda self: self._lazy("data"))
    filled = cached_property(lambda self: self._lazy("filled"))
    solid = cached_property(lambda self: self._lazy("solid"))
    denoised = cached_property(lambda self: self._lazy("denoised"))
    std = cached_property(lambda self: self._lazy("std"))
    outliers = cached_property(lambda self: self._lazy("outliers"))

    method = property(lambda self: self.summary()["method"])
    settings = property(lambda self: self._totals().settings)
    rank = property(lambda self: self.summary()["rank"])
    converged = property(lambda self: self.summary()["converged"])
    iterations = property(lambda self: self.summary()["iterations"])
    expected_error = property(lambda self: np.array(self.summary()["expected_error"] or np.nan, ndmin=1))

    def summary(self) -> dict[str, Any]:
        """The facts of the run. Unless the result has been written, this computes it."""
        return self._totals().summary()

    def _totals(self) -> Totals:
        if self.run.totals is None:
            deque(self.run.pieces(), maxlen=0)
        assert self.run.totals is not None
        return self.run.totals

    def __str__(self) -> str:
        return str(self.run.totals or f"A result in {len(self.run.windows)} chunk(s), not computed yet")

    __repr__ = __str__

    @cached_property
    def _solved(self) -> list[Any]:
        return self._tasks([])

    def _tasks(self, members: list[str]) -> list[Any]:
        require("dask")
        from dask import delayed

        return [delayed(solve, nout=2)(stretches) for solve, stretches in self.run.calls(members)]

    def _lazy(self, member: str) -> xr.Dataset | xr.DataArray:
        solved = self._solved if member in ("data", "filled") else self._tasks([member])
        from dask import array, delayed

        outline, result = self.run.outline, self.run.outline.blank_result()
        tails = [None, *(tail for _, tail in solved[:-1])]
        joined = [
            delayed(_joined)(piece, tail, member, outline.time) for (piece, _), tail in zip(solved, tails, strict=True)
        ]
        for name in outline.names:
            like, blocks = result[name].variable, []
            dtype = bool if member in _MASKS else checks.working_type(like.dtype)
            for fields, window in zip(joined, self.run.windows, strict=True):
                shape = [len(self.run.kept(window)) if dim == outline.time else n for dim, n in like.sizes.items()]
                blocks.append(array.from_delayed(fields[name].astype(dtype, copy=False), tuple(shape), dtype))
            values = array.concatenate(blocks, like.get_axis_num(outline.time)) if len(blocks) > 1 else blocks[0]
            result = result.assign({name: (like.dims, values, None if member in _MASKS else like.attrs)})
        if isinstance(self._given, xr.DataArray):
            return result[outline.names[0]].rename(self._given.name)
        return result if member in ("data", "denoised") else result[outline.names]


def _joined(piece: Piece, tail: Piece | None, member: str, time: str) -> dict[Any, np.ndarray]:
    # Dask may hand the same piece to several tasks, or to one again.
    fields = fade_in(deepcopy(piece), tail, time).members[member]
    return {name: fields[name].values for name in piece.filled}
