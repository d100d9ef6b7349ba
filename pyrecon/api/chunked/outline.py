"""What a run will make and how much memory it takes, found without reading a value."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from pyrecon.api.chunked.windows import SHORTEST
from pyrecon.api.fine_series import fine_series
from pyrecon.api.grids import make_grid
from pyrecon.api.names import choose_variables
from pyrecon.api.refinement import fine_size, make_lattice
from pyrecon.api.series import open_series
from pyrecon.errors import InputError
from pyrecon.kernels.runtime import thread_count
from pyrecon.memory import in_units
from pyrecon.methods.blocks import block_values
from pyrecon.upscaling.lattice import Lattice


class _Cost(NamedTuple):
    """Measured peaks with a margin, from `benchmarks.streaming`."""

    fixed: float  # bytes, the interpreter and the libraries included
    given: float  # copies of the input
    fine: float  # copies of the result of an upscaling
    blocks: float  # copies of a block, for the methods that work in blocks


_INTERPOLATION = _Cost(330e6, 4, 3, 0)
_VALIDATED = _Cost(580e6, 4, 5, 34)
_LOW_RANK = _Cost(580e6, 9, 8, 20)
_COSTS = {"linear": _INTERPOLATION, "cubic": _INTERPOLATION, "svd": _LOW_RANK, "hosvd": _LOW_RANK}
_COPIES_PER_MEMBER = 3
_BLOCK_SNAPSHOTS = 250
# Longer windows gain nothing, and up to here the result does not depend on the machine's memory.
_AMPLE_VALUES, _AMPLE_SNAPSHOTS = 1 << 27, 1000


class Outline:
    """`operation` is `repair`, `upscale` or a model's method of either name, and `options` are its arguments."""

    def __init__(self, operation: Callable[..., Any], data: xr.Dataset, options: Mapping[str, Any]) -> None:
        self.data, self._options = data, options
        self.model = getattr(operation, "__self__", None)
        self.upscales = operation.__name__ == "upscale"
        self.method = "model" if self.model else str(options.get("method", "auto")).lower()
        self.names = choose_variables(data, options.get("variables"))
        self._blank = data.assign({name: _blank(data[name].variable) for name in self.names})
        self.series = open_series(self._blank, options.get("axes"), self.names)
        self.grid = make_grid(self.series, options.get("coords"), options.get("periodic"))
        self.snapshots = self.series.shape[-1]
        self.lattice = self._lattice()
        self.time_factor = self.lattice.factors[-1]
        dims = data[self.names[0]].dims
        self.time = dict(zip(self.series.layout.letters[-len(dims) :], map(str, dims), strict=True)).get("t", "")

    def _lattice(self) -> Lattice:
        if not self.upscales:
            return Lattice(self.series.shape[1:], self.series.shape[1:], self.grid.periodic)
        if self.model:
            return self.model.lattice.over(self.snapshots, self.model.lattice.factors[-1])
        option = self._options.get
        given = option("factor"), option("shape"), option("time_factor", 1), option("centering", "node")
        return make_lattice(self.series, self.grid, *given)

    def blank_result(self) -> xr.Dataset:
        """The result's coordinates, attributes and other variables. Its own variables hold no values."""
        if not self.upscales:
            return self._blank
        known = self.model.fine_at if self.model else None
        fine = fine_series(self._blank, self.series, self.lattice, self._options.get("axes"), self.names, known)
        return fine.source  # type: ignore[attr-defined]

    def memory_needed(self, members: int = 0, snapshots: int | None = None) -> int:
        """For all snapshots at once, or for some. `members` counts further outputs, such as `std`."""
        cost = _COSTS.get(self.method, _VALIDATED)
        if cost is _INTERPOLATION and (members or self._options.get("outliers")):
            cost = _VALIDATED  # which then finds the outliers, or estimates the error
        share, size = (snapshots or self.snapshots) / self.snapshots, self.series.dtype.itemsize
        vector = share * self.series.shape[0] * size
        given, fine = (vector * math.prod(shape) for shape in (self.lattice.coarse, self.lattice.fine))
        block = min(given, size * block_values(int(given / size), self.lattice.dims))
        total = cost.fixed + given * cost.given + block * cost.blocks + fine * members * _COPIES_PER_MEMBER
        if self.upscales:
            total += fine * (cost.fine + (0 if self.lattice.is_whole else 2**self.lattice.dims))
        if self.data[self.names[0]].chunks:
            total += thread_count() * (given + fine)  # Dask's threads read ahead, and hold what is yet to be written
        others = (variable for name, variable in self.data.variables.items() if name not in self.names)
        return math.ceil(total + 3 * share * sum(variable.nbytes for variable in others if self.time in variable.dims))

    def advisable_window(self) -> int:
        """The snapshots from which a repair learns as much as it does from each block of a series in memory."""
        if self.upscales or self.model or self.method == "linear":
            return 0
        in_a_block = block_values(0, self.lattice.dims) // math.prod(self.series.shape[:-1])
        return min(self.snapshots, max(_BLOCK_SNAPSHOTS, in_a_block))

    def longest_window(self, memory: int, members: int = 0) -> int:
        if memory < (least := self.memory_needed(members, min(self.snapshots, SHORTEST))):
            shape = fine_size(self.series, self.lattice)
            raise InputError(
                f"the result would be {shape} values and needs {in_units(least)} of memory even chunk by chunk, where "
                f"{in_units(memory)} may be used; allow more memory, or take a smaller grid or fewer variables"
            )
        ample = max(_AMPLE_SNAPSHOTS, _AMPLE_VALUES // math.prod((self.series.shape[0], *self.lattice.fine[:-1])))
        return bisect_right(range(1, ample + 1), memory, key=partial(self.memory_needed, members))


def _blank(variable: xr.Variable) -> xr.Variable:
    return variable.copy(deep=False, data=np.broadcast_to(np.zeros((), variable.dtype), variable.shape))
