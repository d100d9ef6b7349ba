"""The user's data, seen in the methods' layout, and the way back to its own kind of object."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.layout import Layout
from pyrecon.errors import InputError
from pyrecon.kernels.copying import copy_into


class Series:
    """A plain or masked array. `pyrecon.api.labelled` extends this to xarray objects."""

    def __init__(self, layout: Layout, components: Sequence[np.ndarray]) -> None:
        self.layout = layout
        self.components = components  # read-only (*space, time) views of the user's memory
        self.shape = (len(components), *components[0].shape)
        self.dtype = checks.working_type(*(component.dtype for component in components))
        self.names = [str(index) for index in range(len(components))]

    def coordinates(self) -> dict[str, np.ndarray]:
        """The coordinates that came with the data, by axis letter."""
        return {}

    def has_mixed_units(self) -> bool:
        """Whether the space coordinates differ in their units."""
        return False

    def letter(self, name: str) -> str:
        """The axis letter that an option's key stands for."""
        if name not in set(self.layout.letters):
            raise InputError(f"the data has no axis {name!r}; its axes are {', '.join(self.layout.letters)}")
        return name

    def own_solid(self) -> Any:
        """A solid mask that came with the data."""
        return None

    def mask_axes(self, mask: Any) -> tuple[np.ndarray, str | None]:
        """A mask as an array, with its axis letters if it names them."""
        return np.asarray(mask), None

    def working_copy(self) -> np.ndarray:
        """A new C-contiguous array with NaN at the gaps."""
        values = np.empty(self.shape, self.dtype)
        for target, component in zip(values, self.components, strict=True):
            copy_into(target, np.ma.getdata(component))
            if np.ma.is_masked(component):
                np.copyto(target, np.nan, where=np.ma.getmask(component))
        return values

    def pass_through(self, values: np.ndarray, solid: np.ndarray) -> np.ndarray:
        """Give the solid points of `values` the user's values back."""
        solid = np.broadcast_to(solid, (*self.shape[:-1], solid.shape[-1]))
        for target, component, inside in zip(values, self.components, solid, strict=True):
            index = inside[..., 0] if inside.shape[-1] == 1 else inside
            target[index] = np.ma.filled(component[index].astype(self.dtype), np.nan)
        return values

    def wrap(self, values: np.ndarray) -> Any:
        """A field like the data, as the user's kind of object."""
        if isinstance(self.components[0], np.ma.MaskedArray):
            return np.ma.masked_invalid(self.layout.outward(values), copy=False)
        return self.layout.outward(values)

    def wrap_extra(self, values: np.ndarray) -> Any:
        """A mask or another quantity that is given per value of the data."""
        return self.layout.outward(values)


def is_labelled(data: Any) -> bool:
    # Nobody can hold an xarray object before importing xarray, so plain arrays never pay for that import.
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def open_series(data: Any, axes: str | None = None, variables: Sequence[str] | None = None) -> Series:
    if is_labelled(data):
        from pyrecon.api.labelled import open_labelled

        return open_labelled(data, axes, variables)
    if variables:
        raise InputError("variables= chooses from an xarray.Dataset, but the data is a plain array; leave it out")
    array = checks.real_array(data)
    layout = Layout.of(array.shape, axes)
    return Series(layout, list(layout.inward(array)))
