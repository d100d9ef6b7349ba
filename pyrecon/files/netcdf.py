"""NetCDF and Zarr, which xarray opens lazily."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.extras import require
from pyrecon.files.arrays import BARE_NAME, unlabelled
from pyrecon.files.conventions import decode
from pyrecon.files.metadata import to_json
from pyrecon.files.problems import require_held, require_memory, require_plausible
from pyrecon.files.unread import unread


def read_netcdf(path: Path, lazily: bool = False) -> xr.Dataset:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        claimed = sum(math.prod(v.shape) * np.dtype(v.dtype).itemsize for v in file.variables.values())
        model, only_in_groups = file.data_model, bool(file.groups and not file.variables)
    if only_in_groups:
        from pyrecon.files.hdf5 import read_hdf5

        return read_hdf5(path, lazily)
    # The NetCDF library reads zeros past the end of a truncated classic file. SciPy's reader notices.
    (require_held if model.startswith("NETCDF3") else require_plausible)(claimed, path.stat().st_size)
    if model in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
        from scipy.io import netcdf_file

        with path.open("rb") as stream:
            netcdf_file(stream, mmap=True).close()
    raw = xr.open_dataset(path, engine="netcdf4", decode_cf=False, cache=False)
    for variable in raw.data_vars.values():
        dtype, keys = variable.dtype, set(variable.attrs)
        is_packed = dtype.kind in "iu" and dtype.itemsize > 1 and "scale_factor" in keys and "_Unsigned" not in keys
        if (dtype.kind == "f" or is_packed) and not {"_FillValue", "missing_value"} & keys:
            # Values never written hold the library's default.
            variable.attrs["_FillValue"] = dtype.type(netCDF4.default_fillvals[dtype.str[1:]])
    return decode(raw)


def read_zarr(path: Path, lazily: bool = False) -> xr.Dataset:
    require("zarr")
    import zarr

    root: Any = zarr.open(path.resolve(), mode="r")
    arrays = {BARE_NAME: root} if isinstance(root, zarr.Array) else dict(root.arrays())
    claimed = sum(array.nbytes for array in arrays.values())
    require_plausible(claimed, sum(file.stat().st_size for file in path.rglob("*")))
    is_named = [getattr(a.metadata, "dimension_names", None) or "_ARRAY_DIMENSIONS" in a.attrs for a in arrays.values()]
    if isinstance(root, zarr.Group) and any(is_named):
        return decode(xr.open_dataset(path, engine="zarr", decode_cf=False, consolidated=False, cache=False))
    require_memory(0 if lazily else claimed)
    fields = {name: unread(a.__getitem__, a.shape, a.dtype) if lazily else a[...] for name, a in arrays.items()}
    return decode(unlabelled(fields, {name: dict(array.attrs) for name, array in arrays.items()}))


def write_netcdf(path: Path, dataset: xr.Dataset) -> None:
    with_storable_attributes(dataset).to_netcdf(path, engine="netcdf4")


def write_zarr(path: Path, dataset: xr.Dataset) -> None:
    with writing_zarr():
        with_storable_attributes(dataset).to_zarr(path, mode="w-")


@contextmanager
def writing_zarr() -> Iterator[None]:
    """Ends only when Zarr has. After one chunk fails it goes on with the others, which would revive a removed draft."""
    import asyncio

    from zarr.core.sync import sync

    async def settle() -> None:
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.gather(*others, return_exceptions=True)

    with warnings.catch_warnings():
        # Without consolidated metadata xarray warns whoever opens the store; with it, Zarr warns the writer.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        try:
            yield
        except BaseException:
            sync(settle())
            raise


def with_storable_attributes(dataset: xr.Dataset) -> xr.Dataset:
    def storable(value: Any) -> Any:
        items = value if isinstance(value, list | tuple) else [value]
        is_numeric = all(np.asarray(item).dtype.kind in "iuf" and np.size(item) == np.size(items[0]) for item in items)
        return value if isinstance(value, str) or (is_numeric and np.ndim(value) < 2) else to_json(value)

    dataset = dataset.copy()
    holders: list[Any] = [dataset, *dataset.variables.values()]
    for holder in holders:
        holder.attrs = {str(key): storable(value) for key, value in holder.attrs.items()}
    return dataset
