"""Plain HDF5 files. Those with named dimensions, pyrecon's own among them, are NetCDF-4 and are read as such."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from pyrecon.errors import InputError
from pyrecon.files.arrays import short_names, unlabelled
from pyrecon.files.conventions import decode
from pyrecon.files.problems import require_held, require_memory, require_plausible
from pyrecon.files.unread import unread, unread_map


def read_hdf5(path: Path, lazily: bool = False) -> xr.Dataset:
    with h5py.File(path, "r") as file:
        members = numeric_members(file)
        if any("DIMENSION_LIST" in member.attrs and member.parent == file for member in members.values()):
            from pyrecon.files.netcdf import read_netcdf

            return read_netcdf(path)
        attrs = {name: _attributes(member) for name, member in {**members, "": file}.items()}
        return decode(unlabelled({name: map_or_load(path, member, lazily) for name, member in members.items()}, attrs))


def numeric_members(file: h5py.File) -> dict[str, h5py.Dataset]:
    found = {}

    def collect(name: str, member: Any) -> None:
        # MATLAB keeps the contents of cells under "#refs#".
        if isinstance(member, h5py.Dataset) and member.dtype.kind in "biuf" and member.size and name[0] != "#":
            found[name] = member

    file.visititems(collect)
    return {short: found[name] for name, short in short_names(list(found)).items()}


def map_or_load(path: Path, member: h5py.Dataset, lazily: bool = False) -> np.ndarray:
    """Map a contiguous dataset into memory, and load a chunked one. `lazily`, leave either unread."""
    if member.external:
        raise InputError(f"'{member.name}' keeps its values in other files; gather them in one with h5repack")
    size = path.stat().st_size
    if member.ndim >= 2 and member.id.get_storage_size() and (offset := member.id.get_offset()) is not None:
        require_held(offset + member.nbytes, size)
        mapped = np.memmap(path, member.dtype, "r", offset, member.shape)
        return unread_map(mapped) if lazily else mapped
    require_plausible(member.nbytes, size)
    if lazily and member.ndim >= 2:
        return unread(partial(_read_part, path.resolve(), member.name), member.shape, member.dtype)
    require_memory(member.nbytes)
    return np.asarray(member[()])


def _read_part(path: Path, name: str, key: tuple[Any, ...]) -> np.ndarray:
    with h5py.File(path, "r") as file:
        return np.asarray(file[name][key])


def _attributes(member: h5py.HLObject) -> dict[str, Any]:
    attrs = {}
    for key, stored in member.attrs.items():
        value = stored[0] if isinstance(stored, np.ndarray) and stored.shape == (1,) else stored
        if isinstance(value, bytes):
            attrs[key] = value.decode(errors="replace")
        elif isinstance(value, str) or np.asarray(value).dtype.kind in "biuf":
            attrs[key] = value
    return attrs
