"""Dimensions, coordinates and attributes as one JSON text, for formats that hold only arrays (.npz, .mat)."""

import json
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.files.arrays import unlabelled
from pyrecon.files.conventions import decode

METADATA_NAME = "pyrecon_metadata"


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def pack(dataset: xr.Dataset, stored_names: dict[str, str] | None = None) -> tuple[dict[str, np.ndarray], str]:
    """The numeric arrays, under `stored_names` where the format restricts names, and the JSON that describes them."""
    arrays, described = {}, {}
    for name, original in dataset.variables.items():
        variable = xr.coders.CFTimedeltaCoder().encode(xr.coders.CFDatetimeCoder().encode(original.to_base_variable()))
        entry = {"dims": variable.dims, "shape": variable.shape, "attrs": variable.attrs}
        if variable.dtype.kind in "biufc":
            entry["stored"] = stored = (stored_names or {}).get(str(name), str(name))
            arrays[stored] = variable.values
        else:
            entry["text"] = variable.values.astype(str)
        described[str(name)] = entry
    return arrays, to_json({"attrs": dataset.attrs, "coords": list(dataset.coords), "variables": described})


def unpack(arrays: dict[str, np.ndarray], metadata: str | None) -> xr.Dataset:
    """Undo `pack`. Arrays that have no description, or were changed after it was written, count as unlabelled."""
    if metadata is None:
        return unlabelled(arrays)
    described = json.loads(metadata)
    stored = {entry["stored"]: entry["shape"] for entry in described["variables"].values() if "stored" in entry}
    if set(stored) != set(arrays) or any(
        [length for length in shape if length != 1] != list(arrays[name].squeeze().shape)
        for name, shape in stored.items()
    ):
        return unlabelled(arrays)
    variables = {
        # MATLAB has no arrays of fewer than two axes, hence the reshape.
        name: (e["dims"], arrays[e["stored"]].reshape(e["shape"]) if "stored" in e else e["text"], e["attrs"])
        for name, e in described["variables"].items()
    }
    return decode(xr.Dataset(variables, attrs=described["attrs"]).set_coords(described["coords"]))
