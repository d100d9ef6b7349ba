"""The user's kind of object on the fine grid, with refined coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrecon.api.grids import JITTER, known_coordinates
from pyrecon.api.layout import Layout
from pyrecon.api.names import axis_letters, choose_variables
from pyrecon.api.series import Series, is_labelled, open_series
from pyrecon.upscaling.lattice import Lattice


def fine_series(
    data: Any,
    series: Series,
    lattice: Lattice,
    axes: str | None,
    variables: Sequence[str] | None,
    known: dict[str, np.ndarray] | None = None,
) -> Series:
    """A series that holds no values, but reads masks and wraps results. `known` has fine coordinates by letter."""
    if not is_labelled(data):
        blank = np.broadcast_to(series.dtype.type(0), lattice.fine)
        return Series(series.layout, [np.ma.asarray(blank) if np.ma.isMA(data) else blank] * series.shape[0])

    import xarray as xr

    names = choose_variables(data, variables) if isinstance(data, xr.Dataset) else None
    fields = [data[name] for name in names] if names else [data]
    axis_of: dict[Any, int] = {}
    for field in fields:
        letters = Layout.of(field.shape, axes or axis_letters(field)).letters
        for dim, letter in zip(field.dims, letters, strict=True):
            axis = series.layout.inner[1:].find(letter)
            if axis >= 0 and lattice.fine[axis] != lattice.coarse[axis]:
                axis_of.setdefault(dim, axis)

    coords = {}
    for name, coordinate in data.coords.items():
        at, refined = coordinate.values, [(i, axis_of[dim]) for i, dim in enumerate(coordinate.dims) if dim in axis_of]
        if refined and not _can_refine(at):
            continue
        west = _start_of_turn(coordinate) if refined else None
        for position, axis in refined:
            at = at if west is None else np.unwrap(at, period=360, axis=position)
            at = refine_coordinate(at, lattice, axis, position)
        if refined and (name,) == coordinate.dims and at.dtype.kind == "f":
            at = (known or {}).get(series.layout.inner[1 + axis_of[name]], at)
        at = at if west is None else (at - west) % 360 + west
        attrs = {key: value for key, value in coordinate.attrs.items() if not (refined and key == "bounds")}
        coords[name] = xr.Variable(coordinate.dims, at, attrs, _calendar(coordinate))

    def blank_like(field: xr.DataArray) -> xr.Variable:
        shape = [lattice.fine[axis_of[dim]] if dim in axis_of else n for dim, n in field.sizes.items()]
        return xr.Variable(field.dims, np.broadcast_to(field.dtype.type(0), shape), field.attrs)

    if names is None:
        return open_series(xr.DataArray(blank_like(data), coords, name=data.name, attrs=data.attrs), axes)
    # Other variables cannot follow to the fine grid.
    kept = {name: other.variable for name, other in data.data_vars.items() if not set(other.dims) & set(axis_of)}
    return open_series(xr.Dataset(kept | {f.name: blank_like(f) for f in fields}, coords, data.attrs), axes, names)


def fine_coordinates(
    series: Series, lattice: Lattice, coords: Any, known: dict[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """By axis letter. An axis without coordinates is counted in coarse points."""
    given = known_coordinates(series, coords)
    return {
        letter: refine_coordinate(np.array(given.get(letter, range(lattice.coarse[axis]))), lattice, axis)
        for axis, letter in enumerate(series.layout.inner[1:])
        if letter in series.layout.letters
    } | {letter: at.copy() for letter, at in (known or {}).items()}


def refine_coordinate(at: np.ndarray, lattice: Lattice, axis: int, position: int = 0) -> np.ndarray:
    """Numbers or dates along `position`. Each interval, or each cell, is divided evenly."""
    if lattice.fine[axis] == lattice.coarse[axis]:
        return at
    at, places = np.moveaxis(at, position, -1), lattice.places(axis)
    if at.dtype.kind in "mM":
        # Days cannot be halved in their own unit.
        at = at.astype(np.promote_types(at.dtype, f"{at.dtype.kind}8[us]"))
    elif at.dtype.kind in "iu" or (at.dtype.kind == "f" and _rounds_away(at, lattice.factors[axis])):
        at = at.astype(float)
    if lattice.has_cells(axis):
        at, places = _between(at, np.arange(at.shape[-1] + 1) - 0.5), places + 0.5
    return np.moveaxis(_between(at, places), -1, position)


def _rounds_away(at: np.ndarray, factor: int) -> bool:
    """Whether the type is too short for the fine steps, as float32 is for metres on a map or seconds since 1970."""
    return bool(np.spacing(np.abs(at).max()) * factor > JITTER * np.abs(np.diff(at)).mean())


def _between(at: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linear, and beyond the ends too."""
    before = np.floor(places).astype(int).clip(0, at.shape[-1] - 1)
    steps = np.diff(at)[..., before.clip(max=at.shape[-1] - 2)]
    return (at[..., before] + steps * (places - before)).astype(at.dtype)


def _start_of_turn(coordinate: Any) -> int | None:
    """Of longitudes that jump by a full turn. They are refined the short way round, and keep their range."""
    at, in_degrees = coordinate.values, str(coordinate.attrs.get("units", "")).lower().startswith("degree")
    if in_degrees and any((np.abs(np.diff(at, axis=axis)) > 180).any() for axis in range(at.ndim)):
        return -180 if at.min() < 0 else 0
    return None


def _can_refine(at: np.ndarray) -> bool:
    return at.dtype.kind in "fiumM" or hasattr(at.flat[0], "year")


def _calendar(coordinate: Any) -> dict[str, Any]:
    return {key: coordinate.encoding[key] for key in ("units", "calendar") if key in coordinate.encoding}
