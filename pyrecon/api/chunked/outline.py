"""What a run will make and how much memory it takes, found without reading a value."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api.chunked.windows import SHORTEST
from pyrecon.api.fine_series import fine_series
from pyrecon.api.grids import make_grid
from pyrecon.api.names import choose_variables
from pyrecon.api.refinement import make_lattice
from pyrecon.api.series import open_series
from pyrecon.errors import InputError
from pyrecon.memory import in_units
from pyrecon.upscaling.lattice import Lattice

# Measured peaks by method: bytes at any size, the interpreter's included, and copies of the input and of a finer grid.
_COSTS = {
    "linear": (330e6, 4.0, 3.0),
    "cubic": (330e6, 4.0, 3.0),
    "model": (700e6, 5.0, 6.0),
    "auto": (700e6, 5.0, 6.0),
    "kriging": (700e6, 5.0, 6.0),
    "svd": (700e6, 9.0, 8.0),
    "hosvd": (700e6, 9.0, 8.0),
}
_COPIES_PER_MEMBER = 3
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
        fixed, each = self._costs(members)
        return math.ceil(fixed + each * (snapshots or self.snapshots))

    def longest_window(self, memory: int, members: int = 0) -> int:
        fixed, each = self._costs(members)
        if memory < (least := self.memory_needed(members, min(self.snapshots, SHORTEST))):
            shape = "×".join(map(str, self.series.layout.outward_list((self.series.shape[0], *self.lattice.fine), 1)))
            raise InputError(
                f"the result would be {shape} values and needs {in_units(least)} of memory even chunk by chunk, where "
                f"{in_units(memory)} may be used; allow more memory, or take a smaller grid or fewer variables"
            )
        ample = max(_AMPLE_SNAPSHOTS, _AMPLE_VALUES // math.prod((self.series.shape[0], *self.lattice.fine[:-1])))
        return min(int((memory - fixed) / each), ample)

    def _costs(self, members: int) -> tuple[float, float]:
        """Bytes at any length, and for each snapshot."""
        # The error of any method is estimated as dearly as the default's.
        method = "auto" if self.method in ("linear", "cubic") and (members or self._options.get("outliers")) else None
        fixed, given_copies, fine_copies = _COSTS.get(method or self.method, _COSTS["auto"])
        vector = self.series.shape[0] * self.series.dtype.itemsize
        given, fine = (vector * math.prod(shape) for shape in (self.lattice.coarse, self.lattice.fine))
        total = given * given_copies + fine * members * _COPIES_PER_MEMBER
        if self.upscales:
            total += fine * (fine_copies + (0 if self.lattice.is_whole else 2**self.lattice.dims))
        others = (variable for name, variable in self.data.data_vars.items() if name not in self.names)
        total += 3 * sum(variable.nbytes for variable in others if self.time in variable.dims)
        return fixed, total / self.snapshots


def _blank(variable: xr.Variable) -> xr.Variable:
    return variable.copy(deep=False, data=np.broadcast_to(np.zeros((), variable.dtype), variable.shape))
