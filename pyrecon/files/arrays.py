"""Axis names and coordinates for arrays that come without any, as in NumPy, MATLAB and plain HDF5 files."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api.names import AXES_ATTRIBUTE, PLAIN_ORDER, candidate_variables, choose_variables, letter_of_name
from pyrecon.errors import InputError

BARE_NAME = "data"
DIMENSIONS = {"c": "component", "x": "x", "y": "y", "z": "z", "t": "time"}


def unlabelled(arrays: Mapping[str, Any], attrs: Mapping[str, dict] | None = None) -> xr.Dataset:
    """Hold arrays under placeholder dimensions until `label` names them. `attrs[""]` are the file's own."""
    attrs = attrs or {}
    variables = {name: (_own_dims(name, array.ndim), array, attrs.get(name)) for name, array in arrays.items()}
    dataset = xr.Dataset(variables, attrs=attrs.get(""))
    dataset.encoding["unlabelled"] = True
    return dataset


def plain_variable(dims: Sequence[Hashable], values: np.ndarray, unit: str | None = None) -> xr.Variable:
    # Off its fast path xarray imports Dask's arrays, which takes longer than reading thousands of text files.
    return xr.Variable(dims, values, {"units": unit} if unit else {}, fastpath=values.dtype.kind != "M")


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Members of groups and structs go by their last name where that is unique: flow/u is u."""
    last = [path.rpartition("/")[2] for path in paths]
    return {p: name if last.count(name) == 1 else p.replace("/", "_") for p, name in zip(paths, last, strict=True)}


def likely_variables(dataset: xr.Dataset, names: Sequence[str] | None = None) -> list[str]:
    """The variables to repair or, while the user has yet to choose, all that could be."""
    try:
        return choose_variables(dataset, names)
    except InputError:
        return candidate_variables(dataset)


def fullest(dataset: xr.Dataset, names: Sequence[str]) -> xr.DataArray:
    """The variable whose grid stands for the dataset's."""
    if not names:
        raise InputError("it holds no numbers on a grid of two or more axes; give gridded data")
    return max((dataset[name] for name in names), key=lambda variable: (variable.ndim, variable.size))


def variables_on_grid(dataset: xr.Dataset, grid: xr.DataArray, chosen: Sequence[str]) -> dict[str, xr.Variable]:
    """The numeric variables that have a value at every point of `grid`, for formats that hold nothing else."""
    spread = {}
    for name, array in dataset.data_vars.items():
        if array.dtype.kind in "biuf" and set(array.dims) <= set(grid.dims):
            is_full = array.dims == grid.dims
            spread[str(name)] = array.variable if is_full else array.variable.set_dims(dict(grid.sizes))
    if not set(chosen) <= set(spread):
        raise InputError("the components lie on different grids, which this format cannot hold; write .nc")
    return spread


def label(dataset: xr.Dataset, names: Sequence[str] | None, axes: str | None, in_series: bool) -> xr.Dataset:
    """Say which axis is which, by `axes` where it is given."""
    chosen = likely_variables(dataset, names)
    grid = fullest(dataset, chosen)
    if axes and in_series and len(axes) == grid.ndim + 1:
        axes = axes.replace("t", "")  # the files themselves are the time axis
    letters = checked_axes(axes, grid.shape) if axes else None
    if dataset.encoding.get("unlabelled"):
        positions = {str(name): found for name in dataset if name not in chosen and (found := _position(dataset[name]))}
        letters = letters or _usual_letters(grid.shape, len(chosen) > 1, in_series, list(positions.values()))
        return _with_dimensions(dataset, grid.shape, letters, positions)
    if letters:
        choice = json.dumps(dict(zip(map(str, grid.dims), letters, strict=True)))
        return dataset.assign({name: dataset[name].assign_attrs({AXES_ATTRIBUTE: choice}) for name in chosen})
    return dataset


def checked_axes(axes: str, shape: tuple[int, ...]) -> str:
    """One letter per axis of `shape`; axes of length one may go unnamed, and get "1"."""
    named = axes.lower().replace("1", "")
    if set(named) - set(DIMENSIONS) or len(set(named)) < len(named):
        raise InputError(f"axes '{axes}' is not valid; use each of c, x, y, z and t at most once, as in 'tyx'")
    if len(axes) == len(shape):
        return axes.lower()
    if len(named) != sum(length > 1 for length in shape):
        raise InputError(f"axes '{axes}' does not fit the shape {shape}; give one letter per axis")
    letters = iter(named)
    return "".join(next(letters) if length > 1 else "1" for length in shape)


def dimension_names(letters: str) -> list[str]:
    return [DIMENSIONS.get(letter, f"single_{axis}") for axis, letter in enumerate(letters)]


def _own_dims(name: Hashable, count: int) -> list[str]:
    return [f"{name}_axis{axis}" for axis in range(count)]


# A coordinate array: its letter, its values along that axis, and the axis itself where a mesh shows it.
Position = tuple[str, np.ndarray, int | None]


def _position(variable: xr.DataArray) -> Position | None:
    letter = letter_of_name(variable.name)
    if letter is None or letter == "c" or variable.dtype.kind not in "fiuM" or not variable.size:
        return None
    values = variable.values
    if values.ndim <= 1:
        # Scalars such as nx and nt are counts, and T is a temperature.
        is_stamp = str(variable.name) == "t" or str(variable.name).lower() in ("time", "frame")
        return (letter, values, None) if values.ndim or is_stamp else None
    varying = [axis for axis in range(values.ndim) if (values != values.take([0], axis)).any()]
    if len(varying) != 1:
        return None
    return letter, np.moveaxis(values, varying[0], 0).reshape(values.shape[varying[0]], -1)[:, 0], varying[0]


def _usual_letters(shape: tuple[int, ...], is_vector: bool, in_series: bool, positions: list[Position]) -> str:
    """The plain-array order, except where the file's coordinate arrays show another."""
    shown = {}
    for letter, values, axis in positions:
        if axis is None and values.ndim and shape.count(values.size) == 1:
            axis = shape.index(values.size)
        if axis is not None and axis < len(shape) and shape[axis] == values.size:
            shown[letter] = axis
    if in_series and "t" not in shown:
        orders = {2: "xy", 3: "cxy" if shape[0] <= 3 and not is_vector else "xyz", 4: "cxyz"}
    elif is_vector or any(letter == "y" for letter, _, _ in positions):
        orders = {**PLAIN_ORDER, 2: "xy", 4: "xyzt" if is_vector or "z" in shown else "cxyt"}
    else:
        orders = PLAIN_ORDER
    if len(shape) not in orders:
        raise InputError(f"cannot tell what the axes of shape {shape} are; name them with axes= (--axes)")
    by_axis = {axis: letter for letter, axis in shown.items()}
    free = (letter for letter in orders[len(shape)] if letter not in by_axis.values())
    return "".join(by_axis.get(axis) or next(free) for axis in range(len(shape)))


def _with_dimensions(
    dataset: xr.Dataset, shape: tuple[int, ...], letters: str, positions: dict[str, Position]
) -> xr.Dataset:
    sizes = dict(zip(dimension_names(letters), shape, strict=True))
    variables: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name, variable in ((str(name), dataset[name].variable) for name in dataset):
        if name in positions:
            letter, values, _ = positions[name]
            dim = DIMENSIONS[letter]
            if dim not in coords and sizes.get(dim, 1) == values.size:
                coords[dim] = (dim, values.ravel(), variable.attrs) if dim in sizes else ((), values.ravel()[0])
                continue
        # Lazy decoding survives in the private member alone; `.data` would load the array.
        renamed = xr.Variable(_fitting_dims(name, variable.shape, sizes), variable._data, variable.attrs)
        if name in sizes:
            coords[f"{name}_mesh"] = renamed
        else:
            variables[name] = renamed
    labelled = xr.Dataset(variables, coords, dataset.attrs)
    labelled.encoding = dataset.encoding
    return labelled


def _fitting_dims(name: str, shape: tuple[int, ...], sizes: dict[str, int]) -> list[str]:
    """The grid's dimensions that an array spans, in order, or dimensions of its own."""
    remaining = iter(item for item in sizes.items() if item[0] != "component" or len(shape) == len(sizes))
    dims = [next((dim for dim, size in remaining if size == length), "") for length in shape]
    return dims if all(dims) else _own_dims(name, len(shape))
