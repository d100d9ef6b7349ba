"""MATLAB files: v5 to v7 through SciPy, and v7.3, which is HDF5 with the axes reversed."""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import xarray as xr

from pyrecon.files.arrays import short_names
from pyrecon.files.metadata import METADATA_NAME, pack, unpack
from pyrecon.files.problems import MOST_COMPRESSION, point_out, require_held, require_memory

_V73 = "MATLAB v7.3"
_LARGEST_V5_BYTES = 2**31 - 1024
_CLASSES = {"float64": "double", "float32": "single", "bool": "logical"}


def read_matlab(path: Path) -> xr.Dataset:
    with path.open("rb") as stream:
        major, _ = scipy.io.matlab.matfile_version(stream)
    if major == 1:
        _check_elements(path)
    arrays, metadata = _read_v73(path) if major == 2 else _read_v5(path)
    if any(array.squeeze().ndim > 1 for array in arrays.values()):
        # Beside a real grid, a 1×n matrix is a vector and a 1×1 matrix a number.
        arrays = {name: array.squeeze() if array.ndim == 2 else array for name, array in arrays.items()}
    dataset = unpack(arrays, metadata)
    dataset.encoding["format"] = _V73 if major == 2 else "MATLAB v5"
    return dataset


def write_matlab(path: Path, dataset: xr.Dataset) -> None:
    """Write v5, unless the input was v7.3 or an array is too large for v5."""
    names: dict[str, str] = {}
    for name in map(str, dataset.variables):
        valid = re.sub(r"^(?![A-Za-z])", "v", re.sub(r"\W", "_", name, flags=re.ASCII))[:58]
        names[name] = f"{valid}_{len(names)}" if valid in names.values() else valid
    arrays, metadata = pack(dataset, names)
    if dataset.encoding.get("format") == _V73 or any(a.nbytes > _LARGEST_V5_BYTES for a in arrays.values()):
        _write_v73(path, arrays, metadata)
    else:
        scipy.io.savemat(path, {**arrays, METADATA_NAME: metadata}, appendmat=False)


def _check_elements(path: Path) -> None:
    """Walk the v5 tags, each a type and a byte count, since SciPy allocates whatever they claim."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        tag = "<II" if stream.read(128).endswith(b"IM") else ">II"
        while stream.tell() + 8 <= size:
            _, count = struct.unpack(tag, stream.read(8))
            require_held(stream.tell() + count, size)
            stream.seek(count, 1)


def _read_v5(path: Path) -> tuple[dict[str, np.ndarray], str | None]:
    listing = [entry for entry in scipy.io.whosmat(path, appendmat=False) if entry[2] != "sparse"]
    count = sum(math.prod(shape) for _, shape, _ in listing)
    require_held(count, path.stat().st_size * MOST_COMPRESSION)
    require_memory(sum(math.prod(shape) * (8 if kind == "double" else 4) for _, shape, kind in listing))
    loaded = scipy.io.loadmat(path, appendmat=False)
    metadata = str(loaded.pop(METADATA_NAME)[0]) if METADATA_NAME in loaded else None
    for name, _, kind in listing:
        # MATLAB stores logicals, and doubles that are whole numbers, as small integers.
        if kind in _CLASSES.values() and loaded[name].dtype.kind in "iu":
            loaded[name] = loaded[name].astype(bool if kind == "logical" else kind)
    members = dict(_flatten({name: value for name, value in loaded.items() if not name.startswith("__")}))
    numeric = [name for name, value in members.items() if isinstance(value, np.ndarray) and value.dtype.kind in "biuf"]
    if left_out := [name for name in members if name not in numeric]:
        point_out(path, f"left out what is not a real numeric array: {', '.join(left_out)}")
    return {short: members[name] for name, short in short_names(numeric).items()}, metadata


def _flatten(members: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in members.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from _flatten({field: value[field].item() for field in value.dtype.names}, f"{prefix}{name}/")
        else:
            yield prefix + name, np.stack(list(value.flat), axis=-1) if _is_cell_series(value) else value


def _is_cell_series(value: Any) -> bool:
    """A row or column of cells with one snapshot each, as PIVlab exports."""
    if not isinstance(value, np.ndarray) or value.dtype != object or not value.size or value.squeeze().ndim > 1:
        return False
    shapes = {cell.shape if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf" else () for cell in value.flat}
    return len(shapes) == 1 and min(shapes.pop(), default=0) > 1


def _read_v73(path: Path) -> tuple[dict[str, np.ndarray], str | None]:
    import h5py

    from pyrecon.files.hdf5 import map_or_load, numeric_members

    arrays, metadata = {}, None
    with h5py.File(path, "r") as file:
        for name, member in numeric_members(file).items():
            kind = member.attrs.get("MATLAB_class")
            if name == METADATA_NAME:
                metadata = map_or_load(path, member).tobytes().decode("utf-16-le")
            elif kind != b"char" and not {"MATLAB_empty", "MATLAB_sparse"} & {*member.attrs, *member.parent.attrs}:
                array = map_or_load(path, member).T
                arrays[name] = array.astype(bool) if kind == b"logical" else array
        for name, member in file.items():
            if member.attrs.get("MATLAB_class") == b"cell" and "MATLAB_empty" not in member.attrs:
                references = member[()]
                cells = np.empty(references.shape, object)
                for index, reference in np.ndenumerate(references):
                    cell = file[reference]
                    cells[index] = map_or_load(path, cell).T.copy() if isinstance(cell, h5py.Dataset) else None
                if _is_cell_series(cells):
                    arrays[name] = np.stack(list(cells.flat), axis=-1)
    return arrays, metadata


def _write_v73(path: Path, arrays: dict[str, np.ndarray], metadata: str) -> None:
    import h5py

    text = np.frombuffer(metadata.encode("utf-16-le"), "<u2")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in {**arrays, METADATA_NAME: text}.items():
            kind = "char" if array is text else _CLASSES.get(array.dtype.name, array.dtype.name)
            member = file.create_dataset(name, data=np.atleast_2d(array.view("u1") if kind == "logical" else array).T)
            member.attrs["MATLAB_class"] = np.bytes_(kind)
            if kind in ("logical", "char"):
                member.attrs["MATLAB_int_decode"] = np.int32(array.itemsize)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file, written by pyrecon, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM")
