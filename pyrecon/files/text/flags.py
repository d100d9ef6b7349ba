"""The columns in which PIV programs mark rejected vectors and bodies."""

from functools import reduce

import numpy as np
import xarray as xr

from pyrecon.api.names import VARIABLES_ATTRIBUTE
from pyrecon.files.arrays import likely_variables
from pyrecon.files.gaps import all_equal
from pyrecon.files.problems import point_out

Columns = dict[str, np.ndarray]


def apply_flags(where: str, dataset: xr.Dataset, program: str) -> xr.Dataset:
    """Turn rejected vectors into NaN, in place, and add `solid` where a body is marked."""
    unchosen = dataset.copy()
    unchosen.attrs.pop(VARIABLES_ATTRIBUTE, None)
    vector = likely_variables(unchosen)
    if not vector:
        return dataset
    columns = {str(name).lower(): array.values for name, array in dataset.data_vars.items()}
    columns |= _unheaded_flags(where, columns)
    rejected, body = _marks(where, columns, program)
    if program == "DaVis":
        rejected.append(all_equal([dataset[name].values for name in vector], 0))

    if body is not None and body.any():
        rejected.append(body)
        solid = xr.Variable(dataset[vector[0]].dims, body)
        is_still = "time" in solid.dims and solid.all("time").equals(solid.any("time"))
        dataset = dataset.assign(solid=solid.isel(time=0) if is_still else solid)
    if rejected:
        gaps = reduce(np.logical_or, rejected)
        for name in {*vector, *likely_variables(dataset)}:
            # In pyrecon's own output the flags have passed through, and the vectors beside them are repaired.
            filled = columns.get(f"{name}_filled".lower())
            np.copyto(dataset[name].values, np.nan, where=gaps if filled is None else gaps & ~filled)
    return dataset


def _marks(where: str, columns: Columns, program: str) -> tuple[list[np.ndarray], np.ndarray | None]:
    """Masks of rejected vectors, and that of a body."""
    rejected, body = [], None
    if "chc" in columns:  # Insight
        rejected.append(columns["chc"] <= 0)
    rejected += [columns[name] == 0 for name in ("isvalid", "is_valid", "valid") if name in columns]  # DaVis
    if "status" in columns and program == "Dantec":
        rejected.append(columns["status"] > 0)
    if "isnan" in columns:  # PIVlab, which writes gaps as numbers for Tecplot
        rejected.append(columns["isnan"] == 1)
    if "vector_type" in columns:  # PIVlab
        rejected.append(columns["vector_type"] == 2)
        body = columns["vector_type"] == 0
    if "flags" in columns:  # OpenPIV, whose `mask` meant "rejected" until `flags` took that over
        rejected.append(columns["flags"] > 0)
        body = columns["mask"] > 0 if "mask" in columns else body
    elif "mask" in columns:
        rejected.append(columns["mask"] > 0)
        if rejected[-1].mean() > 0.5:
            point_out(where, "most vectors have mask = 1 and are gaps; if 1 means good, rename the column to 'valid'")
    return rejected, body


def _unheaded_flags(where: str, columns: Columns) -> Columns:
    """The columns after x, y, u and v of a file without a header, under the names of the program that they suggest."""
    fifth, sixth = columns.get("column5"), columns.get("column6")
    if fifth is None or "u" not in columns:
        return {}
    types = set(np.unique(fifth))
    if {1} < types <= {0, 1, 2, 3} and np.isnan(columns["u"][fifth == 0]).all():
        point_out(where, "took the fifth column as PIVlab's vector type; a header says otherwise")
        return {"vector_type": fifth}
    if not _is_rare_flag(fifth):
        return {}
    point_out(where, "took the 1s in the fifth column as rejected vectors, as OpenPIV does; a header says otherwise")
    return {"flags": fifth} | ({"mask": sixth} if sixth is not None and _is_rare_flag(sixth) else {})


def _is_rare_flag(column: np.ndarray) -> bool:
    return bool(np.isin(column, (0, 1)).all() and column.mean() < 0.5)
