"""NetCDF and Zarr, which xarray opens lazily."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.extras import require
from pyrecon.files.arrays import BARE_NAME, unlabelled
from pyrecon.files.metadata import decode, to_json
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
        if variable.dtype.kind == "f" and not {"_FillValue", "missing_value"} & set(variable.attrs):
            # Values never written hold the library's default.
            variable.attrs["_FillValue"] = variable.dtype.type(netCDF4.default_fillvals["f8"])
    return _decoded(raw)


def read_zarr(path: Path, lazily: bool = False) -> xr.Dataset:
    require("zarr")
    import zarr

    root: Any = zarr.open(path.resolve(), mode="r")
    arrays = {BARE_NAME: root} if isinstance(root, zarr.Array) else dict(root.arrays())
    claimed = sum(array.nbytes for array in arrays.values())
    require_plausible(claimed, sum(file.stat().st_size for file in path.rglob("*")))
    is_named = [getattr(a.metadata, "dimension_names", None) or "_ARRAY_DIMENSIONS" in a.attrs for a in arrays.values()]
    if isinstance(root, zarr.Group) and any(is_named):
        return _decoded(xr.open_dataset(path, engine="zarr", decode_cf=False, consolidated=False, cache=False))
    require_memory(0 if lazily else claimed)
    fields = {name: unread(a.__getitem__, a.shape, a.dtype) if lazily else a[...] for name, a in arrays.items()}
    return unlabelled(fields, {name: dict(array.attrs) for name, array in arrays.items()})


def write_netcdf(path: Path, dataset: xr.Dataset) -> None:
    with_storable_attributes(dataset).to_netcdf(path, engine="netcdf4")


def write_zarr(path: Path, dataset: xr.Dataset) -> None:
    with warnings.catch_warnings():
        # Without consolidated metadata xarray warns whoever opens the store; with it, Zarr warns the writer.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        with_storable_attributes(dataset).to_zarr(path, mode="w-")


def _decoded(raw: xr.Dataset) -> xr.Dataset:
    """Decode, and restate valid ranges, which CF gives in packed units, in the units of the decoded values."""
    for variable in raw.data_vars.values():
        attrs = variable.attrs
        if not {"scale_factor", "add_offset"} & set(attrs):
            continue
        for key, margin in {"valid_min": -0.5, "valid_max": 0.5, "valid_range": np.array([-0.5, 0.5])}.items():
            if np.asarray(attrs.get(key)).dtype.kind in "iu":
                # Half a step to spare keeps rounding from putting the extreme values outside.
                attrs[key] = (attrs[key] + margin) * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)
    return decode(raw)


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
