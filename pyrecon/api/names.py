"""What the names in a labelled dataset mean: which dimension is which axis, and which variables are the flow."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

from pyrecon.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

# `read` keeps the user's choices in attributes, so that they travel with the data. Both hold JSON.
AXES_ATTRIBUTE = "pyrecon_axes"  # on a variable: {dimension: letter}
VARIABLES_ATTRIBUTE = "pyrecon_variables"  # on a dataset: [name, ...]

PLAIN_ORDER = {2: "xt", 3: "xyt", 4: "cxyt", 5: "cxyzt"}

_AXIS_NAMES = {
    "c": r"c|comp|components?|channels?|var|variables?",
    "x": r"n?x[ctuhq]?|n?i|xi|r?lon|longitudes?|nav_lon|easting|west_east|col|columns?",
    "y": r"n?y[ctuhq]?|n?j|eta|r?lat|latitudes?|nav_lat|northing|south_north|rows?",
    "z": r"n?z[ctw]?|n?k|[zp]?lev|levels?|depth[tuvw]?|height|altitude|bottom_top|pressure_level",
    "t": r"n?t|(\w+_)?times?|frames?|snapshots?|(time_?)?steps?|dates?|datetime",
}
_AXIS_STANDARD_NAMES = {
    "x": r"(grid_)?longitude|projection_x_coordinate",
    "y": r"(grid_)?latitude|projection_y_coordinate",
    "z": r"depth|height|altitude|air_pressure|model_level_number",
    "t": r"time",
}
_AXIS_UNITS = {"x": r"degrees?_?e(ast)?", "y": r"degrees?_?n(orth)?", "t": r"\w+ since .+"}

# The components of one vector have names that differ in one of these marks alone: u10 and v10, Vx and Vy.
_COMPONENT_MARKS = (
    ("u", "v", "w"),
    ("x", "y", "z"),
    ("eastward", "northward", "upward"),
    ("east", "north", "up"),
    ("zonal", "meridional", "vertical"),
    ("u1", "u2", "u3"),
)
_VELOCITY = re.compile(r"[uv]_?[xyz]|[uvw]\d*|[uvw][oa]|.*(vel|wind|current).*")
_NOT_DATA = re.compile(
    r"solid|chc|.*mask|(.*_)?(flags?|bnds|bounds|qc|quality(_level)?)|(is_?)?valid|(vector_?type|type_?vector).*"
)


def letter_of_name(name: Hashable) -> str | None:
    """The axis that a dimension, column or variable of this name usually is: "x" for `lon` or `X_mm`."""
    stem = re.sub(r"_(m|mm|cm|px|s|ms|rho|coord|coordinate|pos|position|index|grid)$", "", str(name).lower())
    return _matching(_AXIS_NAMES, stem)


def axis_letters(obj: xr.DataArray) -> str:
    """One of "c", "x", "y", "z", "t" per dimension, in the object's order; "1" for a surplus axis of length one."""
    letters = {dim: _recognise(obj, dim) for dim in obj.dims}
    advice = f"name the axes of {obj.dims} with axes= (--axes), as in 'tyx'"
    for letter in "cxyzt":
        rivals = sorted((dim for dim in obj.dims if letters[dim] == letter), key=lambda dim: -obj.sizes[dim])
        if len(rivals) > 1 and obj.sizes[rivals[1]] > 1:
            raise InputError(f"both '{rivals[0]}' and '{rivals[1]}' look like the {letter} axis; {advice}")
        letters.update(dict.fromkeys(rivals[1:], "1"))

    # With nothing recognised the object is a plain array, where an axis of length one holds its place.
    if any(letters.values()) or obj.ndim > 5:
        letters.update({dim: "1" for dim in obj.dims if letters[dim] is None and obj.sizes[dim] == 1})
    unknown = [dim for dim in obj.dims if letters[dim] is None]
    order = PLAIN_ORDER.get(sum(letter != "1" for letter in letters.values()), "")
    free = [letter for letter in "txyzc" if letter in order and letter not in letters.values()]
    if len(free) < len(unknown):
        raise InputError(f"cannot tell which axis '{unknown[0]}' is; {advice}")
    letters.update(zip(unknown, sorted(free[: len(unknown)], key=order.index), strict=True))
    return "".join(map(str, letters.values()))


def choose_variables(dataset: xr.Dataset, names: Sequence[str] | None = None) -> list[str]:
    """The variables to repair together: the named ones, else a vector's components, else the only candidate."""
    if not names and VARIABLES_ATTRIBUTE in dataset.attrs:
        names = [name for name in json.loads(dataset.attrs[VARIABLES_ATTRIBUTE]) if name in dataset.data_vars]
    if names:
        return _named_variables(dataset, [names] if isinstance(names, str) else names)
    where = f"{dataset.encoding['source']}: " if "source" in dataset.encoding else ""
    candidates = candidate_variables(dataset)
    if not candidates:
        held = _listed(dataset.data_vars) or "nothing"
        raise InputError(f"{where}no variable holds numbers on two or more axes (found {held}); give gridded data")
    vectors = _vectors(dataset, candidates)
    if len(vectors) == 1:
        return vectors[0]
    most_axes = max(dataset[name].ndim for name in candidates)
    fullest = [name for name in candidates if dataset[name].ndim == most_axes]
    if len(fullest) == 1:
        return fullest
    raise InputError(f"{where}several variables could be meant ({_listed(candidates)}); choose with --var (variables=)")


def candidate_variables(dataset: xr.Dataset) -> list[str]:
    """The gridded numeric variables that are not masks, flags, bounds, positions or pyrecon's own records."""
    excluded = {f"{name}_{suffix}" for name in dataset.data_vars for suffix in ("filled", "std")}
    for variable in dataset.variables.values():
        excluded.update(*(str(variable.attrs.get(key, "")).split() for key in ("bounds", "ancillary_variables")))
    positions = {"x", "y", "lon", "lat", "longitude", "latitude"}
    if any(str(name).lower() == "x" for name in dataset.data_vars):  # on its own, z is a height or a geopotential
        positions.add("z")
    return [
        str(name)
        for name, variable in dataset.data_vars.items()
        if variable.ndim >= 2
        and variable.dtype.kind in "fiu"
        and name not in excluded
        and not {"flag_values", "flag_masks"} & set(variable.attrs)
        and not _NOT_DATA.fullmatch(str(name).lower())
        and str(name).lower() not in positions
    ]


def _recognise(obj: xr.DataArray, dim: Hashable) -> str | None:
    if chosen := json.loads(obj.attrs.get(AXES_ATTRIBUTE, "{}")).get(str(dim)):
        return chosen
    if dim not in obj.coords:
        return letter_of_name(dim)
    coordinate = obj.coords[dim]
    if coordinate.dtype.kind in "mM" or (coordinate.size and hasattr(coordinate.values[0], "calendar")):
        return "t"
    attrs = {key: str(value).lower() for key, value in coordinate.attrs.items()}
    if attrs.get("axis") in ("x", "y", "z", "t"):
        return attrs["axis"]
    return (
        _matching(_AXIS_STANDARD_NAMES, attrs.get("standard_name", ""))
        or _matching(_AXIS_UNITS, attrs.get("units", ""))
        or ("z" if "positive" in attrs else letter_of_name(dim))
    )


def _matching(patterns: dict[str, str], text: str) -> str | None:
    return next((letter for letter, pattern in patterns.items() if re.fullmatch(pattern, text)), None)


def _named_variables(dataset: xr.Dataset, names: Sequence[str]) -> list[str]:
    chosen = []
    for name in names:
        matches = [name] if name in dataset.data_vars else [v for v in dataset if str(v).lower() == name.lower()]
        if len(matches) != 1:
            raise InputError(f"there is no variable '{name}'; choose among {_listed(dataset.data_vars)}")
        chosen.append(str(matches[0]))
    return list(dict.fromkeys(chosen))


def _vectors(dataset: xr.Dataset, candidates: list[str]) -> list[list[str]]:
    """The likeliest sets of components: plain u, v, w before other velocities, and those before other vectors."""
    found: list[list[str]] = []
    by_name = {name.lower(): name for name in candidates}
    by_standard_name = {str(dataset[name].attrs.get("standard_name", "")): name for name in candidates}
    for labels in (by_name, by_standard_name):
        for label in labels:
            for marks in _COMPONENT_MARKS:
                for match in re.finditer(marks[0], label):
                    siblings = (label[: match.start()] + mark + label[match.end() :] for mark in marks)
                    vector = [labels[sibling] for sibling in siblings if sibling in labels]
                    if len(vector) > 1 and not any(set(vector) <= set(other) for other in found):
                        found.append(vector)
    plain = [vector for vector in found if vector[0].lower() == "u"]
    return plain or [vector for vector in found if _VELOCITY.fullmatch(vector[0].lower())] or found


def _listed(names: Iterable[Hashable]) -> str:
    return ", ".join(map(str, names))
