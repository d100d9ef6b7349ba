"""From `coords=` and `periodic=` to the grid that the methods see."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.methods.problem import Grid

JITTER = 0.02  # of a step: coordinates this close to an even line were rounded when they were written


def make_grid(series: Series, coords: Any = None, periodic: str | Iterable[str] | None = None) -> Grid:
    letters = series.layout.inner[1:]
    lengths = dict(zip(letters, series.shape[1:], strict=True))
    own = series.coordinates()
    if series.has_mixed_units():
        # Degrees cannot be compared with metres, so each axis is counted in its own steps.
        own |= {k: at / np.median(np.abs(np.diff(at.astype(float)))) for k, at in own.items() if k != "t"}
    given = own | coordinates_by_letter(series, coords)
    known = {letter: _increasing(given[letter], lengths[letter], letter) for letter in letters if letter in given}
    # A space axis without coordinates is taken to be as fine as the others.
    steps = [np.median(np.diff(at)) for letter, at in known.items() if letter != "t" and len(at) > 1]
    step = float(np.median(steps)) if steps else 1.0
    axes = tuple(known.get(letter, np.arange(length) * step) for letter, length in lengths.items())

    if isinstance(periodic, str):
        periodic = periodic if set(periodic) <= set("xyzt") else periodic.split(",")
    wrapping = {series.letter(name) for name in periodic or ()}
    return Grid(axes, tuple(letter in wrapping for letter in letters))


def known_coordinates(series: Series, coords: Any) -> dict[str, Any]:
    """By axis letter and in the user's units: `coords`, and otherwise the data's own."""
    return series.coordinates() | coordinates_by_letter(series, coords)


def coordinates_by_letter(series: Series, coords: Any) -> dict[str, Any]:
    if coords is None:
        return {}
    if not isinstance(coords, Mapping):
        letters = [letter for letter in series.layout.letters if letter in "xyzt"]
        if not isinstance(coords, list | tuple) or len(coords) != len(letters):
            raise InputError(f"coords must hold one array for each of {', '.join(letters)}, or be like {{'x': x}}")
        coords = dict(zip(letters, coords, strict=True))
    return {series.letter(name): at for name, at in coords.items() if at is not None}


def _increasing(coordinate: Any, length: int, letter: str) -> np.ndarray:
    """Distances from the first point."""
    at = np.asarray(coordinate)
    if at.shape != (length,):
        raise InputError(f"the {letter} coordinates have shape {at.shape}; give one for each of the {length} points")
    rounding = float(np.spacing(np.abs(at).max())) if at.dtype.kind == "f" else 0.0
    try:
        if at.dtype.kind in "mM" or hasattr(at[0], "year"):
            at = (at - at[0]).astype("timedelta64[us]" if at.dtype.kind == "O" else (at - at[0]).dtype)
            at = np.where(np.isnat(at), np.nan, at.astype(np.int64))
        at = at.astype(np.float64) - float(at[0])
    except (TypeError, ValueError) as error:
        raise InputError(f"the {letter} coordinates must be numbers or dates, not {at.dtype}") from error
    at = -at if at[-1] < 0 else at
    if not np.isfinite(at).all() or (np.diff(at) <= 0).any():
        raise InputError(f"the {letter} coordinates must rise or fall steadily; sort them and drop repeats and NaN")
    even = np.linspace(0, at[-1], length)
    return even if np.abs(at - even).max() <= JITTER * at[-1] / max(length - 1, 1) + rounding else at
