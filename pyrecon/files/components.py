"""An array with a component axis is read as one variable per component, and written as one array again."""

import json

import xarray as xr

from pyrecon.api.names import VARIABLES_ATTRIBUTE, axis_letters

# JSON on the dataset: the array's name and dimensions, its component axis with any labels, and the variables made.
STACK_ATTRIBUTE = "pyrecon_stack"
_SUFFIXES = ("", "_filled", "_std")


def split_components(dataset: xr.Dataset, name: str) -> xr.Dataset:
    array = dataset[name]
    letters = axis_letters(array)
    if "c" not in letters:
        return dataset
    dim = str(array.dims[letters.index("c")])
    count = array.sizes[dim]
    labels = array[dim].values.tolist() if dim in array.coords else None
    is_named = labels and all(isinstance(label, str) and label.isidentifier() for label in labels)
    parts = labels if labels and is_named else [name] if count == 1 else list("uvw"[:count])
    if len(set(parts)) < count or set(parts) & (set(dataset.variables) - {name}):
        parts = [f"{name}_{index}" for index in range(count)]
    suffixes = [suffix for suffix in _SUFFIXES if name + suffix in dataset and dim in dataset[name + suffix].dims]
    pieces = {
        part + suffix: dataset[name + suffix].variable.isel({dim: index})
        for suffix in suffixes
        for index, part in enumerate(parts)
    }
    stack = {"name": name, "dims": array.dims, "dim": dim, "labels": labels, "parts": parts}
    rest = dataset.drop_vars([dim, *(name + suffix for suffix in suffixes)], errors="ignore")
    return rest.assign(pieces).assign_attrs(
        {STACK_ATTRIBUTE: json.dumps(stack), VARIABLES_ATTRIBUTE: json.dumps(parts)}
    )


def join_components(dataset: xr.Dataset) -> xr.Dataset:
    """Undo `split_components`, unless components have been dropped since."""
    stack = json.loads(dataset.attrs.get(STACK_ATTRIBUTE, "null"))
    joined = dataset.copy()
    joined.attrs.pop(STACK_ATTRIBUTE, None)
    if not stack or not all(part in dataset for part in stack["parts"]):
        return joined
    for suffix in _SUFFIXES:
        parts = [part + suffix for part in stack["parts"]]
        if all(part in dataset for part in parts):
            array = xr.Variable.concat([dataset[part].variable for part in parts], stack["dim"])
            array = array.transpose(*stack["dims"], ..., missing_dims="ignore")
            joined = joined.drop_vars(parts).assign({stack["name"] + suffix: array})
    joined.attrs[VARIABLES_ATTRIBUTE] = json.dumps([stack["name"]])
    return joined.assign_coords({stack["dim"]: stack["labels"]}) if stack["labels"] else joined
