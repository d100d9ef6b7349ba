"""One chunk's part of a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api.chunked.chunks import Reader
from pyrecon.api.chunked.outline import Outline

# A chunk uses every core and all the memory allowed, so a process's threads take turns.
_ONE_AT_A_TIME = Lock()

Region = Mapping[str, slice]  # by dimension


@dataclass(frozen=True)
class Piece:
    """`members` holds `data`, `filled` and any others of a result. They read as its attributes do."""

    members: Mapping[str, xr.Dataset]
    method: str = ""  # none runs on a chunk that is all solid
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def data(self) -> xr.Dataset:
        return self.members["data"]

    @property
    def filled(self) -> xr.Dataset:
        return self.members["filled"]

    def within(self, region: Region) -> "Piece":
        members = {name: fields.isel(region, missing_dims="ignore") for name, fields in self.members.items()}
        return replace(self, members=members)


@dataclass(frozen=True)
class Solver:
    """Makes a piece of one chunk's boxes. The regions lie in the chunk's own result."""

    reader: Reader
    operation: Callable[..., Any]
    options: Mapping[str, Any]
    members: Sequence[str]
    own: Region
    kept: Region
    is_buried: bool

    def __call__(self, boxes: Any) -> Piece:
        with _ONE_AT_A_TIME:
            whole = self._passed_through(self.reader(boxes)) if self.is_buried else self._solved(self.reader(boxes))
        own = whole.within(self.own)
        counts = {
            f"{name}_count": sum(int(np.count_nonzero(mask.values)) for mask in own.members[name].values())
            for name in ("filled", "solid", "outliers")
            if name in own.members
        }
        members = {name: whole.members[name] for name in ("data", "filled", *self.members)}
        facts = whole.facts | counts | {"solid_points": self._solid_points(own.members["solid"])}
        return replace(whole, members=members, facts=facts).within(self.kept)

    def _solid_points(self, masks: xr.Dataset) -> np.ndarray:
        """As packed bits, the points that are solid in any component or snapshot."""
        in_space, found = [dim for dims in self.reader.dims[:-1] for dim in dims], []
        for mask in masks.values():
            dims = [dim for dim in in_space if dim in mask.dims]
            found.append(mask.variable.transpose(*dims, ...).values.any(axis=tuple(range(len(dims), mask.ndim))))
        return np.packbits(np.any(found, axis=0))

    def _solved(self, chunk: xr.Dataset) -> Piece:
        result = self.operation(chunk, **self.options)
        facts = {**result.summary(), "expected_error": known_error(result)}
        names = ["data", "filled", "solid", *["outliers"] * ("outliers" in facts), *self.members]
        return Piece({name: getattr(result, name) for name in names}, result.method, result.settings, facts)

    def _passed_through(self, chunk: xr.Dataset) -> Piece:
        outline = Outline(self.operation, chunk, self.options)
        result, (in_coarse, in_fine) = outline.result, outline.lattice.shared()
        values = np.full(result.shape, np.nan, result.dtype)
        values[in_fine] = outline.opened(chunk).working_copy()[in_coarse]
        constants = {"filled": False, "solid": True, "outliers": False, "std": result.dtype.type(np.nan)}

        def member(name: str) -> xr.Dataset:
            if name in constants:
                return result.wrap_extra(np.full(result.shape, constants[name]))
            return result.wrap(values.copy())

        return Piece({name: member(name) for name in ("data", "filled", "solid", *self.members)})


def known_error(result: Any) -> list[float] | None:
    """A result's expected error, unless its method would have to run a second time to tell."""
    if result.settings["method"] in ("linear", "cubic", "svd", "hosvd"):
        return None
    return result.expected_error.tolist() if np.isfinite(result.expected_error).all() else None
