"""One window's part of a result, and how neighbouring parts are joined."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr

# A window uses every core and all the memory allowed, so a process's threads take turns.
_ONE_AT_A_TIME = Lock()

Load = Callable[[xr.Dataset], xr.Dataset]


@dataclass(frozen=True)
class Piece:
    """`members` holds `data`, `filled` and any others of a result. They read as its attributes do."""

    members: Mapping[str, xr.Dataset]
    method: str
    settings: dict[str, Any]
    facts: dict[str, Any]

    @property
    def data(self) -> xr.Dataset:
        return self.members["data"]

    @property
    def filled(self) -> xr.Dataset:
        return self.members["filled"]

    def during(self, time: str, part: slice) -> "Piece":
        members = {name: member.isel({time: part}, missing_dims="ignore") for name, member in self.members.items()}
        return replace(self, members=members)


@dataclass(frozen=True)
class Cut:
    """Where a window's piece lies in its result, and how many snapshots it shares with the next piece."""

    time: str
    kept: slice
    shared: int


def solve(
    stretches: Sequence[xr.Dataset], *, load: Load, operation: Callable[..., Any], members: Sequence[str], cut: Cut
) -> tuple[Piece, Piece]:
    """The piece up to where the next one starts, and the rest."""
    with _ONE_AT_A_TIME:
        window, *others = (load(stretch) for stretch in stretches)
        if others:
            window = xr.concat([window, *others], cut.time, "minimal", "minimal", "override", join="override")
        result = operation(window)
        facts = {**result.summary(), "expected_error": known_error(result)}
        fields = {name: getattr(result, name) for name in ("data", "filled", *members)}
        whole = Piece(fields, result.method, result.settings, facts)
        own = slice(cut.kept.start, cut.kept.stop - cut.shared)
        for name in ("filled", "solid", *["outliers"] * ("outliers" in facts)):
            masks = getattr(result, name).isel({cut.time: own}, missing_dims="ignore").values()
            facts[f"{name}_count"] = sum(int(np.count_nonzero(mask.values)) for mask in masks)
    tail = whole.during(cut.time, slice(own.stop, cut.kept.stop))
    # A view would keep the whole window in memory.
    return whole.during(cut.time, own), replace(tail, members={n: m.copy(deep=True) for n, m in tail.members.items()})


def known_error(result: Any) -> list[float] | None:
    """A result's expected error, unless its method would have to run a second time to tell."""
    if result.settings["method"] in ("linear", "cubic", "svd", "hosvd"):
        return None
    return result.expected_error.tolist() if np.isfinite(result.expected_error).all() else None


def fade_in(piece: Piece, tail: Piece | None, time: str) -> Piece:
    """Blend the start of `piece`, in place, with the `tail` of the one before. Where they agree no bit changes."""
    for member, fields in (tail.members if tail else {}).items():
        for name in piece.filled:
            axis = fields[name].get_axis_num(time)
            old = np.moveaxis(fields[name].values, axis, -1)
            new = np.moveaxis(piece.members[member][name].values, axis, -1)[..., : old.shape[-1]]
            if new.dtype != bool:
                share = ((np.arange(old.shape[-1]) + 0.5) / old.shape[-1]).astype(new.dtype)
                with np.errstate(invalid="ignore"):
                    np.copyto(new, old + share * (new - old), where=old != new)
            elif member != "solid":
                new |= old
    return piece
