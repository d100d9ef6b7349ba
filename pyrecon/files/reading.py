"""`read`: any supported file, or series of files, as an xarray Dataset."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api.names import VARIABLES_ATTRIBUTE, choose_variables
from pyrecon.errors import InputError
from pyrecon.files.arrays import fullest, label, likely_variables
from pyrecon.files.components import split_components
from pyrecon.files.gaps import as_floats, mark_missing, point_out_zeros
from pyrecon.files.problems import COPY_AGAIN, naming, require_memory
from pyrecon.files.series import join_files
from pyrecon.files.sources import Source, find_files, format_of
from pyrecon.files.text.flags import apply_flags
from pyrecon.files.text.long_series import read_long_series

# Format: the module with its `read_<format>`, imported on use, since each brings a large library.
_READERS = {
    "npy": "numpy_files",
    "npz": "numpy_files",
    "matlab": "matlab",
    "hdf5": "hdf5",
    "netcdf": "netcdf",
    "zarr": "netcdf",
    "text": "text.reader",
}
_IN_PARTS = ("npy", "hdf5", "netcdf", "zarr")

Decoder = Callable[[xr.Dataset], xr.Dataset]


def read(
    source: Source,
    *,
    variables: str | Sequence[str] | None = None,
    axes: str | None = None,
    missing: float | Sequence[float] | None = None,
) -> xr.Dataset:
    """Read a file, or a folder, glob or list of files as a series: one variable per component, with gaps as NaN.

    `variables` names what to repair; the rest passes through. `axes` names the axes in the file's order, as in
    "tyx". `missing` is a value, or several, that marks a gap. A body marked in the file becomes the variable `solid`.
    """
    dataset, decode_gaps = _opened(source, variables, axes, missing, lazily=False)
    return decode_gaps(dataset)


def read_lazily(
    source: Source, variables: Sequence[str], axes: str | None, missing: Sequence[float]
) -> tuple[xr.Dataset, Decoder] | None:
    """A dataset that holds no values, and the function that makes of any part of it what `read` would have.

    None unless the source is one file that can be read in parts.
    """
    path, *others = find_files(source)
    with naming(path):
        if others or format_of(path) not in _IN_PARTS:
            return None
    dataset, decode_gaps = _opened(source, variables, axes, missing, lazily=True)
    return dataset, partial(_load_part, dataset.encoding["source"], decode_gaps)


def _load_part(where: str, decode_gaps: Decoder, part: xr.Dataset) -> xr.Dataset:
    with naming(where):
        loaded = part.compute()
    return decode_gaps(loaded)


def _opened(
    source: Source, variables: str | Sequence[str] | None, axes: str | None, missing: Any, lazily: bool
) -> tuple[xr.Dataset, Decoder]:
    paths = find_files(source)
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else str(paths[0])
    names = [variables] if isinstance(variables, str) else list(variables or [])
    markers = [] if missing is None else np.ravel(missing).astype(float).tolist()
    dataset = _read_files(paths, names, axes and axes.lower(), lazily)
    encoding = {**dataset.encoding, "source": where}
    dataset.encoding = {}  # `naming` gives the file's name here; later refusals take it from the encoding
    with naming(where):
        dataset = _with_choice(dataset, names)
        if encoding.get("text"):
            dataset = apply_flags(where, dataset, encoding["text"])
        chosen, is_decided = likely_variables(dataset), _is_decided(dataset)
        if is_decided and 0 not in markers:
            point_out_zeros(where, dataset, chosen)
    dataset.encoding = {key: encoding[key] for key in ("source", "format") if key in encoding}
    return dataset, partial(_decode_gaps, where, chosen, markers, is_decided)


def _decode_gaps(where: str, names: list[str], markers: list[float], is_vector: bool, part: xr.Dataset) -> xr.Dataset:
    with naming(where):
        if "solid" in part and part["solid"].dtype.kind in "fiu":
            part = part.assign(solid=part["solid"].fillna(0) != 0)
        return mark_missing(as_floats(part, names), names, markers, is_vector)


def read_solid(spec: str | os.PathLike[str]) -> xr.DataArray | np.ndarray:
    """Read the mask "FILE[:VAR]", in which nonzero means solid. A file that names no axes gives a plain array."""
    file, name = os.fspath(spec), ""
    if ":" in file and not Path(file).exists():
        file, _, name = file.rpartition(":")
    if file.isidentifier() and not Path(file).exists():
        raise InputError(f"{file}: no file has this name; give a variable with its file, as in grid.nc:{file}")
    path, *others = find_files(file)
    with naming(file):
        if others:
            raise InputError("a solid mask is one file; name it alone")
        dataset = _open(path)
        dataset.encoding.pop("source", None)
        gridded = [str(key) for key, variable in dataset.data_vars.items() if variable.ndim >= 2]
        found = [name] if name else ["solid"] if "solid" in gridded else gridded
        if len(found) != 1:
            raise InputError(f"cannot tell which variable is the mask ({', '.join(gridded)}); name it as FILE:VAR")
        mask = dataset[choose_variables(dataset, found)[0]].load()
        values = np.unique(mask)
        if np.isnan(values).any() or np.count_nonzero(values) > 1:
            raise InputError(f"'{mask.name}' is not a mask; give 1 for solid and 0 for fluid at every point")
    solid = (mask != 0).rename("solid")
    return solid.values if dataset.encoding.get("unlabelled") else solid.squeeze(drop=True)


def _read_files(paths: list[Path], names: list[str], axes: str | None, lazily: bool) -> xr.Dataset:
    def read_one(path: Path) -> xr.Dataset:
        with naming(path):
            dataset = label(_open(path, lazily), names, axes, in_series=len(paths) > 1)
            if len(paths) > 1:
                require_memory(2 * len(paths) * dataset.nbytes if path is paths[0] else 0)
                dataset = dataset.copy(deep=True).load()  # thousands of open or mapped files would pass the limit
            return dataset

    if len(paths) == 1:
        return read_one(paths[0])
    series = None if axes else read_long_series(paths)
    if series is None:
        series = join_files(paths, [read_one(path) for path in paths], names)
    if axes and "t" in axes and "time" in series.dims and len(axes) == _grid(series, names).ndim:
        order = [dim for dim in _grid(series, names).dims if dim != "time"]
        order.insert(axes.index("t"), "time")
        return series.transpose(*order, ...)
    return series


def _grid(dataset: xr.Dataset, names: list[str]) -> xr.DataArray:
    return fullest(dataset, likely_variables(dataset, names))


def _open(path: Path, lazily: bool = False) -> xr.Dataset:
    kind = format_of(path)
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"the file is empty; {COPY_AGAIN}")
    reader: Callable[..., xr.Dataset] = getattr(import_module(f"pyrecon.files.{_READERS[kind]}"), f"read_{kind}")
    return reader(path, lazily=True) if lazily else reader(path)


def _with_choice(dataset: xr.Dataset, names: list[str]) -> xr.Dataset:
    """Split an array of components, and note the user's choice where `choose_variables` finds it again."""
    chosen = likely_variables(dataset, names)
    if len(chosen) == 1:
        split = split_components(dataset, chosen[0])
        if split is not dataset and [name.lower() for name in names] == [chosen[0].lower()]:
            return split
        dataset = split
    if not names:
        return dataset
    chosen = choose_variables(dataset, names)
    if unfit := [name for name in chosen if dataset[name].dtype.kind not in "biuf"]:
        raise InputError(f"'{unfit[0]}' does not hold real numbers; choose another variable")
    return dataset.assign_attrs({VARIABLES_ATTRIBUTE: json.dumps(chosen)})


def _is_decided(dataset: xr.Dataset) -> bool:
    try:
        return bool(choose_variables(dataset))
    except InputError:
        return False
