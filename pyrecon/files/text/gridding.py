"""Finding the grid that a table's rows lie on."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from pyrecon.api.names import letter_of_name
from pyrecon.errors import InputError
from pyrecon.files.arrays import plain_variable
from pyrecon.files.problems import COPY_AGAIN, point_out, require_memory
from pyrecon.files.text.table import SPREADSHEET_ENDINGS, Table

_LEAST_OCCUPIED_SHARE = 0.02
_SURE_NAMES = ("time", "t", "x", "y", "z")


@dataclass
class Grid:
    positions: list[str]  # the table's columns that are coordinates
    coords: dict[str, xr.Variable]
    sizes: dict[str, int]
    cells: np.ndarray  # each row's index into the flattened grid


def to_dataset(table: Table, grid: Grid, arrays: dict[str, np.ndarray] | None = None) -> xr.Dataset:
    """The table on its grid, or `arrays` of (time, cell) read from many tables like it."""
    variables = {}
    for name in (name for name in table.columns if name not in grid.positions):
        if arrays is None:
            values = np.full(tuple(grid.sizes.values()), np.nan)
            values.flat[grid.cells] = table.columns[name]
            dims = list(grid.sizes)
        else:
            values = np.moveaxis(arrays[name].reshape(-1, *grid.sizes.values()), 0, -1)
            dims = [*grid.sizes, "time"]
        is_record = name.endswith("_filled") and name.removesuffix("_filled") in table.columns
        variables[name] = plain_variable(dims, values == 1 if is_record else values, table.units.get(name))
    dataset = xr.Dataset(variables, grid.coords)
    if table.time is not None and arrays is None and "time" not in dataset.variables:
        dataset = dataset.assign_coords(time=plain_variable([], np.array(table.time)))
    dataset.encoding["text"] = table.program
    return dataset


def find_grid(path: Path, table: Table) -> Grid:
    frame = pd.DataFrame(table.columns)
    repeated = frame.duplicated().to_numpy()
    if repeated.any():
        point_out(path, f"{repeated.sum()} rows are exact duplicates of others, and count once")
    names = _position_columns(frame[~repeated])
    for name in names.values():
        if (bad := np.flatnonzero(~np.isfinite(table.columns[name]))).size:
            raise InputError(f"row {bad[0] + 1} of the data has no {name}; give every row its position")
    # Positions that differ by rounding alone are merged, unless that would merge the lines of a stretched grid.
    for tolerance in (0.02, 1e-9):
        lines = {dim: _grid_lines(table.columns[name], tolerance, table.is_complete) for dim, name in names.items()}
        shape = [len(values) for values, _ in lines.values()]
        _refuse_scattered(shape, len(frame))
        cells = np.ravel_multi_index([index for _, index in lines.values()], shape)
        clashes = np.flatnonzero(pd.Index(cells).duplicated() & ~repeated)
        if not clashes.size:
            break
    else:
        place = ", ".join(f"{name}={table.columns[name][clashes[0]]}" for name in names.values())
        raise InputError(f"several rows give different values at {place}; add a t or z column that tells them apart")
    require_memory(8 * math.prod(shape) * len(table.columns))
    if absent := math.prod(shape) - int((~repeated).sum()):
        if table.may_be_cut:
            raise InputError(f"truncated: {absent} of the grid's {math.prod(shape)} points have no row; {COPY_AGAIN}")
        if path.suffix.lower() not in SPREADSHEET_ENDINGS:
            point_out(path, f"{absent} grid points have no row and are gaps; if the file was cut short, {COPY_AGAIN}")
    coords = {
        dim: plain_variable([dim] * (len(values) > 1), values.squeeze(), table.units.get(names[dim]))
        for dim, (values, _) in lines.items()
    }
    return Grid(list(names.values()), coords, {dim: line.size for dim, line in coords.items() if line.ndim}, cells)


def _position_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The column of each dimension. Names such as T, k, z and depth may be data, and are axes only where needed."""

    def sureness(name: str) -> int:
        return _SURE_NAMES.index(name.lower()) if name.lower() in _SURE_NAMES and name != "T" else len(_SURE_NAMES)

    found: dict[str, str] = {}
    is_planar = {"x", "y"} <= {letter_of_name(name) for name in frame}
    for name in sorted(frame, key=lambda name: (letter_of_name(name) not in ("x", "y"), sureness(name))):
        letter = letter_of_name(name)
        if letter is None or letter == "c" or letter in found:
            continue
        is_sure = letter in "xy" or sureness(name) < 2 or frame[name].dtype.kind == "M" or not is_planar
        is_constant = name.lower() in ("z", "frame") and frame[name].nunique() == 1
        if is_sure or is_constant or frame.duplicated(list(found.values())).any():
            found[letter] = name
    if len(found) < 2:
        raise InputError(f"no x and y among the columns ({', '.join(frame)}); name the position columns so")
    dims = {letter: name.lower() if name.lower()[:3] in ("lon", "lat") else letter for letter, name in found.items()}
    return {"time" if letter == "t" else dims[letter]: found[letter] for letter in "xyzt" if letter in found}


def _grid_lines(column: np.ndarray, tolerance: float, is_complete: bool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct positions along one axis, and the index of each row among them."""
    distinct, index = np.unique(column, return_inverse=True)
    if len(distinct) == 1:
        return distinct, index
    steps = np.diff(distinct).astype(float)
    starts = np.concatenate([[True], steps > (tolerance * steps.max() if column.dtype.kind == "f" else 0)])
    lines, index = distinct[starts], (np.cumsum(starts) - 1)[index]
    if is_complete:
        return lines, index
    # An even grid of which whole lines have no row gets them back, as gaps.
    multiples = np.diff(lines) / np.diff(lines).min()
    whole = np.rint(multiples)
    if np.abs(multiples - whole).max() > 0.02 or (whole == 1).mean() < 0.75 or whole.sum() > 2 * len(lines):
        return lines, index
    places = np.concatenate([[0], np.cumsum(whole)]).astype(int)
    restored = lines[0] + (lines[-1] - lines[0]) / places[-1] * np.arange(places[-1] + 1)
    restored[places] = lines
    return restored, places[index]


def _refuse_scattered(shape: list[int], rows: int) -> None:
    crowded_axes = sum(length > max(rows / 2, 3) for length in shape)
    if rows < _LEAST_OCCUPIED_SHARE * math.prod(shape) or crowded_axes > 1:
        raise InputError(
            f"its {rows:,} points are scattered or on a curved grid ({' × '.join(map(str, shape))} distinct "
            "positions); interpolate them onto a rectangular grid first, as with scipy.interpolate.griddata"
        )
