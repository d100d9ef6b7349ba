"""Files that grow along time, one piece of a series after another."""

import math
import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.files.netcdf import with_storable_attributes
from pyrecon.files.numpy_files import as_one_array
from pyrecon.files.unread import slabs

_CHUNK_SNAPSHOTS, _CHUNK_VALUES = 64, 1 << 20


class Appender:
    """Of a file that will hold `snapshots` along the dimension `time`."""

    def __init__(self, path: Path, time: str, snapshots: int) -> None:
        self._path, self._time, self._snapshots = path, time, snapshots
        self._written = 0
        self._clocks: dict[Any, dict[str, Any]] = {}

    def append(self, piece: xr.Dataset) -> None:
        count = piece.sizes.get(self._time, 1)
        self._write(piece, slice(self._written, self._written + count))
        self._written += count

    def _write(self, piece: xr.Dataset, when: slice) -> None:
        raise NotImplementedError

    def _index(self, dims: tuple[Any, ...], when: slice) -> tuple[slice, ...]:
        return tuple(when if dim == self._time else slice(None) for dim in dims)

    def _in_time(self, piece: xr.Dataset) -> dict[Any, xr.Variable]:
        return {name: variable for name, variable in piece.variables.items() if self._time in variable.dims}

    def _encoded(self, piece: xr.Dataset, chunks_key: str) -> xr.Dataset:
        """With storage chunks, and with dates counted as those of the first piece are."""
        piece = with_storable_attributes(piece)
        for name, variable in self._in_time(piece).items():
            if variable.dtype.kind in "mM" or hasattr(variable.values.flat[0], "calendar"):
                if name not in self._clocks:
                    attrs = xr.conventions.encode_cf_variable(variable.to_base_variable()).attrs
                    self._clocks[name] = {key: attrs[key] for key in ("units", "calendar") if key in attrs}
                variable.encoding = {**self._clocks[name], "dtype": "float64"}
            elif variable.ndim > 1 and variable.dtype.kind in "biuf":
                variable.encoding = {chunks_key: self._chunks(variable)}
        return piece

    def _chunks(self, variable: xr.Variable) -> tuple[int, ...]:
        shape = [min(n, _CHUNK_SNAPSHOTS) if dim == self._time else n for dim, n in variable.sizes.items()]
        for axis in range(len(shape)):
            while shape[axis] > 1 and math.prod(shape) > _CHUNK_VALUES:
                shape[axis] = -(-shape[axis] // 2)
        return tuple(shape)


class NpyAppender(Appender):
    def _write(self, piece: xr.Dataset, when: slice) -> None:
        array = as_one_array(piece)
        if not when.start:
            shape = tuple(self._snapshots if dim == self._time else n for dim, n in array.sizes.items())
            np.lib.format.open_memmap(self._path, "w+", array.dtype, shape)
            if hasattr(os, "posix_fallocate"):
                # A disk that fills up under a mapped file kills the process.
                with self._path.open("r+b") as stream:
                    os.posix_fallocate(stream.fileno(), 0, self._path.stat().st_size)
        whole = np.load(self._path, mmap_mode="r")
        remap = partial(np.memmap, self._path, whole.dtype, "r+", whole.offset, whole.shape)
        index = self._index(array.dims, when)
        for slab in slabs(whole[index]):
            remap()[index][slab] = array.values[slab]


class NetcdfAppender(Appender):
    def _write(self, piece: xr.Dataset, when: slice) -> None:
        import netCDF4

        piece = self._encoded(piece, "chunksizes")
        if not when.start:
            piece.to_netcdf(self._path, engine="netcdf4", unlimited_dims=list({self._time} & set(piece.dims)))
            return
        with netCDF4.Dataset(self._path, "a") as file:
            file.set_auto_maskandscale(False)
            for name, variable in self._in_time(piece).items():
                encoded = xr.conventions.encode_cf_variable(variable.to_base_variable())
                file[name][self._index(variable.dims, when)] = encoded.values


class ZarrAppender(Appender):
    def _write(self, piece: xr.Dataset, when: slice) -> None:
        piece = self._encoded(piece, "chunks")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata")
            if when.start:
                piece.drop_encoding().to_zarr(self._path, mode="a-", append_dim=self._time)
            else:
                piece.to_zarr(self._path, mode="w-")


APPENDERS = {
    ".npy": NpyAppender,
    **dict.fromkeys((".nc", ".nc4", ".h5", ".hdf5"), NetcdfAppender),
    ".zarr": ZarrAppender,
}
