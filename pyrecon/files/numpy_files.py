"""NumPy's .npy and .npz."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
import xarray as xr
from numpy.lib import format as npy_format

from pyrecon.api.names import choose_variables
from pyrecon.errors import InputError
from pyrecon.files.arrays import BARE_NAME, unlabelled
from pyrecon.files.metadata import METADATA_NAME, pack, unpack
from pyrecon.files.problems import MOST_COMPRESSION, PICKLE, require_held, require_memory
from pyrecon.files.unread import unread_map


def read_npy(path: Path, lazily: bool = False) -> xr.Dataset:
    with path.open("rb") as stream:
        _checked_size(stream, path.stat().st_size)
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    return unlabelled({BARE_NAME: unread_map(mapped) if lazily else mapped})


def read_npz(path: Path) -> xr.Dataset:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        total = 0
        for member in members:
            with archive.open(member) as stream:
                total += _checked_size(stream, min(member.file_size, path.stat().st_size * MOST_COMPRESSION))
    require_memory(total)
    with np.load(path, allow_pickle=False) as loaded:
        arrays = {name: loaded[name] for name in (member.filename.removesuffix(".npy") for member in members)}
    metadata = arrays.pop(METADATA_NAME, None)
    return unpack(arrays, None if metadata is None else str(metadata))


def write_npy(path: Path, dataset: xr.Dataset) -> None:
    with path.open("wb") as stream:
        np.save(stream, as_one_array(dataset).values, allow_pickle=False)


def as_one_array(dataset: xr.Dataset) -> xr.Variable:
    names = choose_variables(dataset)
    dims = dataset[names[0]].dims
    if any(set(dataset[name].dims) != set(dims) for name in names):
        raise InputError("the components lie on different grids and cannot form one array; write .npz or .nc")
    arrays = [dataset[name].variable.transpose(*dims) for name in names]
    return xr.Variable.concat(arrays, "pyrecon_component") if len(arrays) > 1 else arrays[0]


def write_npz(path: Path, dataset: xr.Dataset) -> None:
    arrays, metadata = pack(dataset)
    # Not numpy.savez, whose own parameter names cannot be the names of arrays.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in {**arrays, METADATA_NAME: np.array(metadata)}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                npy_format.write_array(stream, array, allow_pickle=False)


def _checked_size(stream: IO[bytes], held: int) -> int:
    """The bytes of data that an .npy header announces."""
    if stream.read(1) == b"\x80":
        raise InputError(PICKLE)
    stream.seek(0)
    is_first_version = npy_format.read_magic(stream) == (1, 0)
    read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(PICKLE)
    claimed = math.prod(shape) * dtype.itemsize
    require_held(claimed, held - stream.tell())
    return claimed
