"""From `factor=`, `shape=`, `time_factor=` and `bounds=` to a lattice and its limits."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from pyrecon.api import checks, summaries
from pyrecon.api.choices import CENTERINGS
from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.memory import free_memory
from pyrecon.methods.problem import Grid
from pyrecon.upscaling.lattice import Lattice

_ALWAYS_ROOM = 1 << 24  # bytes: for less, asking the system would be a good part of the call


def make_lattice(series: Series, grid: Grid, factor: Any, shape: Any, time_factor: Any, centering: str) -> Lattice:
    cells = checks.one_of(centering, CENTERINGS, "centering") == "cell"
    time_factor = checks.whole_number(time_factor, "time_factor")
    if factor is not None and shape is not None:
        raise InputError("factor and shape both set the fine grid; give one")
    if factor is None and shape is None and time_factor == 1:
        raise InputError("nothing says how fine the result should be; give a factor, a shape or a time_factor")
    if time_factor > 1 and series.shape[-1] < 2:
        raise InputError("time_factor needs at least two snapshots; if the data has them, name its axes with axes=")
    factors = per_space_axis(series, 1 if factor is None else factor, "factor", [1] * len(grid.space))
    lattice = Lattice.by_factors(series.shape[1:], (*factors, time_factor), grid.periodic, cells)
    if shape is None:
        return lattice
    whole = series.layout.outward_list((series.shape[0], *lattice.fine), 1)
    if np.ndim(shape) == 1 and len(shape) == len(whole) > lattice.dims:
        components, *fine = series.layout.inward_list([checks.whole_number(n, "shape") for n in shape], 1)
        if (components, fine[-1]) != (series.shape[0], lattice.fine[-1]):
            raise InputError(f"shape {tuple(shape)} changes more than space; add snapshots with time_factor")
    else:
        fine = [*per_space_axis(series, shape, "shape", list(lattice.coarse[:-1])), lattice.fine[-1]]
    if any(new < old or old == 1 < new for new, old in zip(fine, lattice.coarse, strict=True)):
        raise InputError(
            f"shape {shape} does not refine the grid of {sides(series, lattice.coarse)} points; "
            "no axis can shrink, and one of a single point cannot grow"
        )
    return replace(lattice, fine=tuple(fine))


def per_space_axis(series: Series, value: Any, name: str, defaults: list[int]) -> list[int]:
    """One number for all, one per space axis in the user's order, or some by name. Returns the methods' order."""
    if isinstance(value, Mapping):
        given = {series.letter(key): entry for key, entry in value.items()}
        if not set(given) <= set("xyz"):
            raise InputError(f"{name} takes space axes only; add snapshots with time_factor")
    else:
        letters = [letter for letter in series.layout.letters if letter in "xyz"]
        given = dict(zip(letters, checks.per_axis(value, len(letters), name), strict=True))
    pairs = zip(series.layout.inner[1:-1], defaults, strict=True)
    return [checks.whole_number(given.get(letter, default), name) for letter, default in pairs]


def sides(series: Series, lengths: tuple[int, ...]) -> str:
    """The space lengths of a lattice's tuple, in the user's order."""
    by_letter = dict(zip(series.layout.inner[1:-1], lengths, strict=False))
    return "×".join(str(by_letter[letter]) for letter in series.layout.letters if letter in by_letter) or "1"


def fine_size(series: Series, lattice: Lattice) -> str:
    """The result's shape, in the user's order."""
    return summaries.size(series.layout.outward_list((series.shape[0], *lattice.fine), 1))


def make_bounds(series: Series, bounds: Any) -> np.ndarray:
    """(component, 2), from one (low, high) for all components or one for each."""
    if bounds is None:
        return np.array([(-np.inf, np.inf)] * series.shape[0])
    advice = "bounds must be (low, high), with None for no limit, or one such pair per component"
    try:
        limits = np.broadcast_to(np.array(bounds, float), (series.shape[0], 2))
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    limits = np.where(np.isnan(limits), (-np.inf, np.inf), limits)
    if np.shape(bounds)[-1:] != (2,) or (limits[:, 0] > limits[:, 1]).any():
        raise InputError(advice)
    return limits


def check_room(series: Series, lattice: Lattice, copies: float, folder: str | os.PathLike[str] | None = None) -> None:
    """Refuse a result that cannot be made in memory, where `copies` of it are needed, or stored in `folder`."""
    size = series.shape[0] * math.prod(lattice.fine) * series.dtype.itemsize
    rooms = [("memory", copies * size, free_memory())] if copies * size > _ALWAYS_ROOM else []
    rooms += [("disk space", size, psutil.disk_usage(os.fspath(folder)).free)] if folder is not None else []
    for kind, needed, free in rooms:
        if needed > free:
            shape = fine_size(series, lattice)
            raise InputError(
                f"the result would be {shape} values, {size / 1e9:,.1f} GB, and needs {needed / 1e9:,.1f} GB of {kind} "
                f"where {free / 1e9:,.1f} GB is free; lower the factor, or take fewer snapshots at a time"
            )
