"""CSV out: a table with one row a point, or a plain matrix for a plain matrix."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from pyrecon.api.names import axis_letters, letter_of_name
from pyrecon.files.arrays import BARE_NAME, fullest, likely_variables, variables_on_grid

_ROWS_AT_ONCE = 2**18


def write_csv(path: Path, dataset: xr.Dataset) -> None:
    chosen = likely_variables(dataset)
    grid = fullest(dataset, chosen)
    if chosen == [BARE_NAME] and grid.ndim == 2 and not grid.coords:
        pd.DataFrame(grid.values).to_csv(path, header=False, index=False, na_rep="nan")
        return
    columns = {}
    for dim, letter in zip(grid.dims, axis_letters(grid), strict=True):
        if letter != "1":  # under a name that `read` knows again
            columns[str(dim) if letter_of_name(dim) == letter else letter] = dataset[dim].variable
    columns |= {str(name): grid[name].variable for name in grid.coords if name in ("z", "time") and not grid[name].ndim}
    columns |= variables_on_grid(dataset, grid, chosen)
    headings = [_as_text(f"{n} [{v.attrs['units']}]" if "units" in v.attrs else n) for n, v in columns.items()]
    arrays = [_storable(variable).set_dims(dict(grid.sizes)).values for variable in columns.values()]
    with path.open("w", encoding="utf-8", newline="") as stream:
        for start in range(0, grid.size, _ROWS_AT_ONCE):
            rows = pd.DataFrame(dict(enumerate(array.flat[start : start + _ROWS_AT_ONCE] for array in arrays)))
            rows.to_csv(stream, header=False if start else headings, index=False, na_rep="nan", lineterminator="\n")


def _storable(variable: xr.Variable) -> xr.Variable:
    if variable.dtype.kind in "OSU":
        return xr.Variable(variable.dims, np.vectorize(_as_text, otypes=[object])(variable.values))
    dtype = "u1" if variable.dtype == bool else variable.dtype.newbyteorder("=")
    return xr.Variable(variable.dims, variable.values.astype(dtype, copy=False))


def _as_text(value: object) -> str:
    """One line that a spreadsheet will not run as a formula."""
    text = " ".join(str(value).split())
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text
