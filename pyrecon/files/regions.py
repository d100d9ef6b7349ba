"""Files that are written one region after another."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api.chunked.pieces import Region
from pyrecon.files.netcdf import with_storable_attributes, writing_zarr
from pyrecon.files.numpy_files import as_one_array
from pyrecon.files.unread import slabs

_CHUNK_SNAPSHOTS, _CHUNK_VALUES = 64, 1 << 20


class RegionWriter(ABC):
    """Of a file with the dimensions and coordinates of `whole`. The first region is one of the largest."""

    def __init__(self, path: Path, whole: xr.Dataset, time: list[str]) -> None:
        self._path, self._whole, self._time = path, whole, time

    @abstractmethod
    def write(self, region: Region, piece: xr.Dataset) -> None: ...

    @abstractmethod
    def finish(self, attributes: Mapping[str, str]) -> None:
        """Add what is known only at the end."""

    def _shape(self, variable: xr.Variable) -> tuple[int, ...]:
        return tuple(self._whole.sizes.get(dim, length) for dim, length in variable.sizes.items())


class NpyWriter(RegionWriter):
    def write(self, region: Region, piece: xr.Dataset) -> None:
        array = as_one_array(piece)
        if not self._path.exists():
            np.lib.format.open_memmap(self._path, "w+", array.dtype, self._shape(array))
            if hasattr(os, "posix_fallocate"):
                # A disk that fills up under a mapped file kills the process.
                with self._path.open("r+b") as stream:
                    os.posix_fallocate(stream.fileno(), 0, self._path.stat().st_size)
        whole = np.load(self._path, mmap_mode="r")
        remap = partial(np.memmap, self._path, whole.dtype, "r+", whole.offset, whole.shape)
        index = _index(array, region)
        for slab in slabs(whole[index]):
            remap()[index][slab] = array.values[slab]

    def finish(self, attributes: Mapping[str, str]) -> None:
        """The format holds no attributes."""


class _LabelledWriter(RegionWriter):
    """xarray stores one corner, which fixes the encoding and the attributes. That file is then given its full size."""

    def write(self, region: Region, piece: xr.Dataset) -> None:
        piece = with_storable_attributes(piece)
        parts = {name: variable for name, variable in piece.variables.items() if set(variable.dims) & set(region)}
        is_first = not self._path.exists()
        if is_first:
            self._clocks = {name: self._clock(name, variable) for name, variable in parts.items()}
        for name, variable in parts.items():
            variable.encoding = dict(self._clocks[name])
        if is_first:
            corner = piece.isel(dict.fromkeys(region, slice(1)), missing_dims="ignore")
            self._create(corner, {name: self._chunks(variable) for name, variable in parts.items()})
        self._store(
            (name, _index(variable, region), xr.conventions.encode_cf_variable(variable.to_base_variable()).values)
            for name, variable in parts.items()
        )

    @abstractmethod
    def _create(self, corner: xr.Dataset, chunks: dict[Any, tuple[int, ...]]) -> None: ...

    @abstractmethod
    def _store(self, parts: Iterator[tuple[Any, tuple[slice, ...], np.ndarray]]) -> None: ...

    def _clock(self, name: Any, variable: xr.Variable) -> dict[str, Any]:
        """The encoding of dates, which must be counted alike in every region."""
        if not (variable.dtype.kind in "mM" or hasattr(variable.values.flat[0], "calendar")):
            return {}
        dates = self._whole.variables[name] if name in self._whole.indexes else variable
        attrs = xr.conventions.encode_cf_variable(xr.Variable(dates.dims, dates.values, {}, variable.encoding)).attrs
        return {key: attrs[key] for key in ("units", "calendar") if key in attrs} | {"dtype": "float64"}

    def _chunks(self, variable: xr.Variable) -> tuple[int, ...]:
        is_field = variable.ndim > 1
        shape = [min(n, _CHUNK_SNAPSHOTS) if is_field and dim in self._time else n for dim, n in variable.sizes.items()]
        for axis in range(len(shape)):
            while shape[axis] > 1 and math.prod(shape) > _CHUNK_VALUES:
                shape[axis] = -(-shape[axis] // 2)
        return tuple(shape)


class NetcdfWriter(_LabelledWriter):
    def _create(self, corner: xr.Dataset, chunks: dict[Any, tuple[int, ...]]) -> None:
        import netCDF4

        # Only unlimited dimensions can grow, and many programs take any such dimension for time.
        corner.to_netcdf(scratch := self._path.with_name("corner.nc"), engine="netcdf4")
        with netCDF4.Dataset(scratch) as small, netCDF4.Dataset(self._path, "w") as file:
            small.set_auto_maskandscale(False)
            file.setncatts(small.__dict__)
            for name, dimension in small.dimensions.items():
                file.createDimension(name, self._whole.sizes.get(name, len(dimension)))
            for name, stored in small.variables.items():
                attrs, sizes = stored.__dict__, chunks.get(name) if stored.dtype not in (str, "S1") else None
                fill = attrs.pop("_FillValue", None)
                made = file.createVariable(name, stored.dtype, stored.dimensions, chunksizes=sizes, fill_value=fill)
                made.setncatts(attrs)
                made.set_auto_maskandscale(False)
                if name not in chunks:
                    made[...] = stored[...]

    def _store(self, parts: Iterator[tuple[Any, tuple[slice, ...], np.ndarray]]) -> None:
        import netCDF4

        with netCDF4.Dataset(self._path, "a") as file:
            file.set_auto_maskandscale(False)
            for name, index, values in parts:
                file[name][index] = values[..., None].view("S1") if values.dtype.kind == "S" else values

    def finish(self, attributes: Mapping[str, str]) -> None:
        import netCDF4

        with netCDF4.Dataset(self._path, "a") as file:
            file.setncatts(attributes)


class ZarrWriter(_LabelledWriter):
    def write(self, region: Region, piece: xr.Dataset) -> None:
        with writing_zarr():
            super().write(region, piece)

    def _create(self, corner: xr.Dataset, chunks: dict[Any, tuple[int, ...]]) -> None:
        for name, sizes in chunks.items():
            corner.variables[name].encoding["chunks"] = sizes
        corner.to_zarr(self._path, mode="w-", consolidated=False)
        for name in chunks:
            self._group()[name].resize(self._shape(corner.variables[name]))

    def _store(self, parts: Iterator[tuple[Any, tuple[slice, ...], np.ndarray]]) -> None:
        group = self._group()
        for name, index, values in parts:
            group[name][index] = values

    def finish(self, attributes: Mapping[str, str]) -> None:
        import zarr

        self._group().attrs.update(attributes)
        with writing_zarr():
            zarr.consolidate_metadata(self._path)

    def _group(self) -> Any:
        import zarr

        return zarr.open_group(self._path, mode="r+")


def _index(variable: xr.Variable, region: Region) -> tuple[slice, ...]:
    return tuple(region.get(str(dim), slice(None)) for dim in variable.dims)


WRITERS: dict[str, type[RegionWriter]] = {
    ".npy": NpyWriter,
    **dict.fromkeys((".nc", ".nc4", ".h5", ".hdf5"), NetcdfWriter),
    ".zarr": ZarrWriter,
}
