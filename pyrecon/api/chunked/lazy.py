"""`pyrecon.in_chunks`, and its result, whose fields are Dask arrays."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import checks
from pyrecon.api.chunked.joining import fade_in, joined
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece
from pyrecon.api.chunked.run import ChunkedRun
from pyrecon.api.chunked.summary import Totals
from pyrecon.api.chunked.tiling import Place
from pyrecon.api.series import is_labelled
from pyrecon.cluster import current_client
from pyrecon.errors import InputError
from pyrecon.extras import require
from pyrecon.memory import as_bytes

_MASKS = ("filled", "solid", "outliers")


def in_chunks(
    operation: Callable[..., Any], data: Any, *, memory: str | int | None = None, client: Any = None, **options: Any
) -> "ChunkedResult":
    """`operation(data, **options)`, chunk by chunk, and only when the result is written or computed.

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
    return ChunkedResult(ChunkedRun(outline, limit, client or current_client()), data)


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

    method = property(lambda self: self._totals().method)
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
        return str(self.run.totals or "A result that is not computed yet")

    __repr__ = __str__

    @cached_property
    def _solved(self) -> dict[Place, Any]:
        return self._tasks([])

    def _tasks(self, members: list[str]) -> dict[Place, Any]:
        require("dask")
        from dask import delayed

        run = self.run
        pieces = (delayed(solver)(boxes) for solver, boxes in run.calls(members))
        steps = joined(run.outline, run.tiling, pieces, lambda step: delayed(_faded_copy if step is fade_in else step))
        return dict(zip(run.tiling.places(), steps, strict=True))

    def _lazy(self, member: str) -> xr.Dataset | xr.DataArray:
        pieces = self._solved if member in ("data", "filled") else self._tasks([member])
        outline, result = self.run.outline, self.run.outline.result.source
        for name in outline.names:
            like = result[name].variable
            values = self._assembled(pieces, member, name, like)
            result = result.assign({name: (like.dims, values, None if member in _MASKS else like.attrs)})
        if isinstance(self._given, xr.DataArray):
            return result[outline.names[0]].rename(self._given.name)
        return result if member in ("data", "denoised") else result[outline.names]

    def _assembled(self, pieces: dict[Place, Any], member: str, name: str, like: xr.Variable, place: Place = ()) -> Any:
        """The Dask array of all chunks whose places start with `place`."""
        from dask import array, delayed

        divisions = self.run.tiling.divisions
        if len(place) == len(divisions):
            dtype = bool if member in _MASKS else checks.working_type(like.dtype)
            shape = like.isel(self.run.region(place), missing_dims="ignore").shape
            return array.from_delayed(delayed(_values)(pieces[place], member, name, dtype), shape, dtype)
        parts = [self._assembled(pieces, member, name, like, (*place, k)) for k in range(divisions[len(place)].count)]
        dims = set(self.run.outline.dims_of(len(place))) & set(like.dims)
        return array.concatenate(parts, like.get_axis_num(dims.pop())) if len(parts) > 1 else parts[0]


def _faded_copy(piece: Piece, *others: Any) -> Piece:
    # Dask may hand the same piece to several tasks, or to one again.
    return fade_in(deepcopy(piece), *others)


def _values(piece: Piece, member: str, name: str, dtype: Any) -> np.ndarray:
    return piece.members[member][name].values.astype(dtype, copy=False)
