"""What a run will make, found without reading a value."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import solids
from pyrecon.api.coarse import read_solid
from pyrecon.api.fine_series import fine_series
from pyrecon.api.grids import make_grid
from pyrecon.api.labelled import LabelledSeries, open_labelled
from pyrecon.api.names import choose_variables
from pyrecon.api.refinement import make_lattice
from pyrecon.upscaling.lattice import Lattice


class Outline:
    """`operation` is `repair`, `upscale` or a model's method of either name, and `options` are its arguments."""

    def __init__(self, operation: Callable[..., Any], data: xr.Dataset, options: Mapping[str, Any]) -> None:
        self.operation, self.data, self.options = operation, data, options
        self.model = getattr(operation, "__self__", None)
        self.upscales = operation.__name__ == "upscale"
        self.method = "model" if self.model else str(options.get("method", "auto")).lower()
        self.names = choose_variables(data, options.get("variables"))
        self.series = self.opened(data.assign({name: _blank(data[name].variable) for name in self.names}))
        self.grid = make_grid(self.series, options.get("coords"), options.get("periodic"))
        self.snapshots = self.series.shape[-1]
        self.lattice = self._lattice()
        letters = self.series.layout.inner[1:]
        # The axis of each dimension in space and time. Staggered components have several on one axis.
        self.axis_of = {dim: letters.index(k) for dim, k in self.series.dimension_letters().items() if k in letters}

    def opened(self, data: xr.Dataset) -> LabelledSeries:
        return open_labelled(data, self.options.get("axes"), self.names)

    def _lattice(self) -> Lattice:
        if not self.upscales:
            return Lattice(self.series.shape[1:], self.series.shape[1:], self.grid.periodic)
        if self.model:
            return self.model.lattice.over(self.snapshots, self.model.lattice.factors[-1])
        option = self.options.get
        given = option("factor"), option("shape"), option("time_factor", 1), option("centering", "node")
        return make_lattice(self.series, self.grid, *given)

    @cached_property
    def result(self) -> Any:
        """A series without values. Its `source` has the result's coordinates, attributes and other variables."""
        if not self.upscales:
            return self.series
        known = self.model.fine_at if self.model else None
        return fine_series(self.series.source, self.series, self.lattice, self.options.get("axes"), self.names, known)

    def dims_of(self, axis: int) -> list[str]:
        return [dim for dim, found in self.axis_of.items() if found == axis]

    def refined(self, axis: int, part: range) -> range:
        """The result's points that belong to some of the input's."""
        factor, end = self.lattice.factors[axis], self.lattice.fine[axis]
        return range(part.start * factor, end if part.stop == self.lattice.coarse[axis] else part.stop * factor)

    def given_solid(self) -> np.ndarray:
        """The user's or the file's mask, on the result's grid."""
        mask = read_solid(self.series, self.result, self.lattice, self.options.get("solid"))
        return mask if isinstance(mask, np.ndarray) else solids.no_solid(self.result)


def _blank(variable: xr.Variable) -> xr.Variable:
    return variable.copy(deep=False, data=np.broadcast_to(np.zeros((), variable.dtype), variable.shape))
