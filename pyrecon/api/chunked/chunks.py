"""One chunk's share of the input and of the options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import solids
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.tiling import Place, Tiling
from pyrecon.api.grids import coordinates_by_letter
from pyrecon.api.labelled import in_order_of

Load = Callable[[xr.Dataset], xr.Dataset]
_VARIABLE = "pyrecon_variable"


@dataclass(frozen=True)
class Reader:
    """Brings a chunk into memory. `dims` has the dimensions of each axis."""

    load: Load
    dims: Sequence[Sequence[str]]

    def __call__(self, boxes: Any, axis: int = 0) -> xr.Dataset:
        if axis == len(self.dims):
            return self.load(boxes)
        first, *others = (self(box, axis + 1) for box in boxes)
        if not others:
            return first
        variables = dict(first.variables)
        for name, variable in first.variables.items():
            for dim in set(self.dims[axis]) & set(variable.dims):
                variables[name] = xr.Variable.concat([variable, *(other.variables[name] for other in others)], dim)
        return xr.Dataset(variables, attrs=first.attrs).set_coords(list(first.coords))


class Chunk:
    """`measured` tells which (component, snapshot) holds a measurement in this part of the grid."""

    def __init__(self, outline: Outline, tiling: Tiling, place: Place, measured: np.ndarray | None = None) -> None:
        self._outline, self._tiling = outline, tiling
        # Increasing positions along each axis. Where it wraps, they can lie beyond its ends.
        self.positions = [np.array(d.read(part)) for d, part in zip(tiling.divisions, place, strict=True)]
        if measured is not None:
            self.positions[-1] = _with_anchors(self.positions[-1], measured, tiling.divisions[-1].wraps)
        self.indices = [at % d.length for at, d in zip(self.positions, tiling.divisions, strict=True)]

    def boxes(self, data: xr.Dataset, axis: int = 0) -> Any:
        """The unread parts of `data` that a `Reader` joins, in one level of lists for each axis."""
        if axis == len(self.indices):
            return data
        index, dims = self.indices[axis], self._outline.dims_of(axis)
        runs = [slice(run[0], run[-1] + 1) for run in np.split(index, 1 + np.flatnonzero(np.diff(index) != 1))]
        return [self.boxes(data.isel(dict.fromkeys(dims, run), missing_dims="ignore"), axis + 1) for run in runs]

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        outline = self._outline
        options = {name: value for name, value in given.items() if name not in ("progress", "callback")}
        if outline.upscales or not outline.model:
            options["progress"] = False
        if self._tiling.count == 1:
            return options
        axes = {k: axis for axis, k in enumerate(outline.series.layout.inner[1:]) if k in outline.series.layout.letters}
        coords = {letter: self._coordinates(axis) for letter, axis in axes.items()}
        if outline.model:
            options["coords"] = coordinates_by_letter(outline.series, given.get("coords")) | {"t": coords["t"]}
        else:
            divisions = self._tiling.divisions
            wrapping = [letter for letter, axis in axes.items() if divisions[axis].wraps and not divisions[axis].is_cut]
            options |= {"coords": coords, "periodic": wrapping, "variables": outline.names}
        if outline.upscales and not outline.model:
            options |= {"factor": None, "shape": {k: len(self._fine_index(a)) for k, a in axes.items() if k != "t"}}
        for name in ("solid", "holdout"):
            if given.get(name) is not None and not isinstance(given[name], Real):
                options[name] = self._part_of(given[name], name)
        if isinstance(holdout := options.get("holdout"), xr.DataArray | xr.Dataset) and not _marks_any(holdout):
            options["holdout"] = None  # the user's lies in other chunks
        return options

    def _coordinates(self, axis: int) -> np.ndarray:
        grid, turns = self._outline.grid, self.positions[axis] // self._outline.lattice.coarse[axis]
        return grid.axes[axis][self.indices[axis]] + turns * grid.period(axis)

    def _fine_index(self, axis: int) -> np.ndarray:
        lattice = self._outline.lattice
        if not self._tiling.divisions[axis].is_cut:
            return np.arange(lattice.fine[axis])
        factor = lattice.factors[axis]
        index = np.add.outer(self.indices[axis] * factor, np.arange(factor)).ravel()
        return index if lattice.has_cells(axis) else index[: len(index) - factor + 1]

    def _part_of(self, mask: Any, name: str) -> Any:
        """Of a mask on the result's grid or on the input's."""
        outline = self._outline
        fine_indices = [self._fine_index(axis) for axis in range(len(self.indices))]
        for series, indices in ((outline.result, fine_indices), (outline.series, self.indices)):
            if (labelled := _labelled(mask, outline, series.shape[1:])) is not None:
                whole = in_order_of(series.source, labelled)
                return whole.isel({dim: indices[axis] for dim, axis in outline.axis_of.items()}, missing_dims="ignore")
        return solids.given_mask(outline.result, mask, name)  # which says what is wrong with it


def _labelled(mask: Any, outline: Outline, lengths: tuple[int, ...]) -> xr.DataArray | xr.Dataset | None:
    """The mask with dimensions, if it fits these lengths. The shape of a part could be read in several ways."""
    if isinstance(mask, xr.DataArray | xr.Dataset) and (named := set(mask.dims) & set(outline.axis_of)):
        return mask if all(mask.sizes[dim] == lengths[outline.axis_of[str(dim)]] for dim in named) else None
    layout, dims = outline.series.layout, outline.data[outline.names[0]].dims
    sizes = dict(zip(layout.inner, (outline.series.shape[0], *lengths), strict=True))
    dim_of = dict(zip(layout.letters[-len(dims) :], dims, strict=True))
    for order in solids.possible_orders(layout.letters):
        if np.shape(mask) == tuple(sizes.get(letter, 1) for letter in order):
            letters = order.replace("1", "")
            values = np.reshape(np.asarray(mask), [sizes[letter] for letter in letters])
            array = xr.DataArray(values, dims=[dim_of.get(letter, _VARIABLE) for letter in letters])
            is_stacked = _VARIABLE in array.dims
            return array.assign_coords({_VARIABLE: outline.names}).to_dataset(_VARIABLE) if is_stacked else array
    return None


def _marks_any(mask: xr.DataArray | xr.Dataset) -> bool:
    return bool((mask.to_dataarray() if isinstance(mask, xr.Dataset) else mask).any())


def _with_anchors(snapshots: np.ndarray, measured: np.ndarray, wraps: bool) -> np.ndarray:
    """An end that lies in a run of missing snapshots gets the nearest measured one, to interpolate towards."""
    if len(snapshots) == measured.shape[-1]:
        return snapshots
    anchors = []
    for found in map(np.flatnonzero, measured):
        at = np.add.outer(measured.shape[-1] * np.arange(-2 * wraps, 2 * wraps + 1), found).ravel()
        anchors += [at[at <= snapshots[0]][-1:], at[at >= snapshots[-1]][:1]]
    return np.union1d(snapshots, np.concatenate(anchors))
