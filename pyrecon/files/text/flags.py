"""The columns in which PIV programs mark rejected vectors and bodies."""

from functools import reduce

import numpy as np
import xarray as xr

from pyrecon.api.names import VARIABLES_ATTRIBUTE
from pyrecon.files.arrays import likely_variables
from pyrecon.files.gaps import all_equal
from pyrecon.files.problems import point_out


def apply_flags(where: str, dataset: xr.Dataset, zero_is_gap: bool) -> xr.Dataset:
    """Turn rejected vectors into NaN, in place, and add `solid` where a body is marked."""
    unchosen = dataset.copy()
    unchosen.attrs.pop(VARIABLES_ATTRIBUTE, None)
    vector = likely_variables(unchosen)
    columns = {str(name).lower(): array.values for name, array in dataset.data_vars.items()}
    if not vector:
        return dataset
    if _is_rare_flag(columns.get("column5")):
        point_out(
            where, "took the 1s in the fifth column as rejected vectors, as OpenPIV does; a header says otherwise"
        )
        columns["flags"] = columns["column5"]
        if _is_rare_flag(columns.get("column6")):
            columns["mask"] = columns["column6"]

    rejected, body = [], None
    if zero_is_gap:
        rejected.append(all_equal([dataset[name].variable for name in vector], 0))
    if "chc" in columns:  # Insight
        rejected.append(columns["chc"] <= 0)
    rejected += [columns[name] == 0 for name in ("isvalid", "is_valid", "valid") if name in columns]  # DaVis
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


def _is_rare_flag(column: np.ndarray | None) -> bool:
    return column is not None and bool(np.isin(column, (0, 1)).all() and column.mean() < 0.5)
