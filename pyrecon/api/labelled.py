"""xarray objects as series: they go by their dimensions, and come back with coordinates and attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import checks
from pyrecon.api.layout import Layout
from pyrecon.api.names import axis_letters, choose_variables
from pyrecon.api.series import Series
from pyrecon.errors import InputError

# A filled value can overflow the packing that the measured ones were stored in.
_PACKING = ("dtype", "scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")


def open_labelled(
    data: xr.DataArray | xr.Dataset, axes: str | None, variables: Sequence[str] | None
) -> "LabelledSeries":
    if isinstance(data, xr.DataArray):
        return LabelledSeries(data, [data], axes)
    return LabelledSeries(data, [data[name] for name in choose_variables(data, variables)], axes)


def in_order_of(data: xr.DataArray | xr.Dataset, mask: Any) -> Any:
    """A mask whose coordinates are the data's in another order, as from north to south, is put in the data's."""
    for dim in set(mask.indexes) & set(data.indexes) & set(mask.dims):
        own, wanted = mask[dim].values, data[dim].values
        if own.shape != wanted.shape or len(own) < 2 or not {own.dtype.kind, wanted.dtype.kind} <= set("fiu"):
            continue
        if str(data[dim].attrs.get("units", "")).lower().startswith("degree"):
            own, wanted = own.astype(float) % 360, wanted.astype(float) % 360
        reordered = np.argsort(own)[np.argsort(np.argsort(wanted))]
        if (np.diff(reordered) < 0).any() and np.allclose(
            own[reordered], wanted, 0, np.diff(np.sort(wanted)).min() / 4
        ):
            mask = mask.isel({dim: reordered})
    return mask


class LabelledSeries(Series):
    """Several variables count as a leading component axis."""

    def __init__(self, source: xr.DataArray | xr.Dataset, variables: list[xr.DataArray], axes: str | None) -> None:
        self.source, self._variables = source, variables
        first = variables[0]
        own = Layout.of(first.shape, axes or axis_letters(first))
        self._letters = dict(zip(first.dims, own.letters, strict=True))
        # Staggered components have other dimensions of the same lengths.
        self._layouts = [
            Layout("".join(self._letters[dim] for dim in variable.dims))
            if set(variable.dims) == set(first.dims)
            else Layout.of(variable.shape, axes or axis_letters(variable))
            for variable in variables
        ]
        parts = [
            layout.inward(checks.real_array(variable.values, f"variable '{variable.name}'"))
            for layout, variable in zip(self._layouts, variables, strict=True)
        ]
        stacked = len(variables) > 1
        if stacked and ("c" in own.letters or len({part.shape for part in parts}) > 1):
            shapes = ", ".join(f"{variable.name} {variable.shape}" for variable in variables)
            raise InputError(f"these variables are not components on one grid: {shapes}; take them one at a time")
        super().__init__(Layout("c" + own.letters) if stacked else own, [field for part in parts for field in part])
        if len(variables) == len(self.components):
            self.names = [str(variable.name or 0) for variable in variables]

    def dimension_letters(self) -> dict[str, str]:
        pairs = zip(self._variables, self._layouts, strict=True)
        return {str(d): k for variable, layout in pairs for d, k in zip(variable.dims, layout.letters, strict=True)}

    def coordinates(self) -> dict[str, np.ndarray]:
        first = self._variables[0]
        found = {}
        for dim, letter in self._letters.items():
            if letter in "c1" or dim not in first.coords or first.sizes[dim] < 2:
                continue
            at, unit = first[dim].values, str(first[dim].attrs.get("units", "")).lower()
            if at.dtype.kind in "SUT" or isinstance(at[0], str):
                continue
            found[letter] = np.unwrap(at, period=360) if unit.startswith("degree") else at
        return found

    def has_mixed_units(self) -> bool:
        first, known = self._variables[0], set(self.coordinates()) - {"t"}
        units = (str(first[dim].attrs.get("units", "")).lower() for dim, k in self._letters.items() if k in known)
        return len({"degree" if unit.startswith("degree") else unit for unit in units}) > 1

    def letter(self, name: str) -> str:
        return super().letter(self._letters.get(name, name))

    def own_solid(self) -> Any:
        return self.source.get("solid") if isinstance(self.source, xr.Dataset) else None

    def mask_axes(self, mask: Any) -> tuple[np.ndarray, str | None]:
        if isinstance(mask, xr.DataArray | xr.Dataset):
            mask = in_order_of(self.source, mask)
        if isinstance(mask, xr.Dataset):
            mask = mask[[variable.name for variable in self._variables]].to_dataarray("component")
            return mask.values, "c" + "".join(self._letters.get(dim, "?") for dim in mask.dims[1:])
        if isinstance(mask, xr.DataArray) and set(mask.dims) <= set(self._letters):
            return mask.values, "".join(self._letters[dim] for dim in mask.dims)
        return super().mask_axes(mask)

    def wrap(self, values: np.ndarray) -> Any:
        fields = []
        for variable, array in self._split(values):
            field = variable.copy(deep=False, data=array.astype(checks.working_type(variable.dtype), copy=False))
            field.encoding = {key: value for key, value in variable.encoding.items() if key not in _PACKING}
            fields.append(field)
        if isinstance(self.source, xr.DataArray):
            return fields[0]
        return self.source.assign({field.name: field for field in fields})

    def wrap_extra(self, values: np.ndarray) -> Any:
        fields = [xr.DataArray(array, like.coords, like.dims, like.name) for like, array in self._split(values)]
        return fields[0] if isinstance(self.source, xr.DataArray) else xr.Dataset({f.name: f for f in fields})

    def _split(self, values: np.ndarray) -> list[tuple[xr.DataArray, np.ndarray]]:
        parts = zip(self._variables, self._layouts, np.split(values, len(self._variables)), strict=True)
        return [(variable, layout.outward(part)) for variable, layout, part in parts]
