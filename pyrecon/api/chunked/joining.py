"""Neighbouring pieces fade into each other, along one axis after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece
from pyrecon.api.chunked.tiling import Tiling


def joined(
    outline: Outline, tiling: Tiling, pieces: Iterator[Any], deferred: Callable[[Any], Any] = lambda step: step
) -> Iterator[Any]:
    """Each piece, cut down to its own region. `deferred` wraps the steps, for pieces that are not computed yet."""
    tails = {}
    for place in tiling.places():
        piece = next(pieces)
        for axis, (division, part) in enumerate(zip(tiling.divisions, place, strict=True)):
            dims = outline.dims_of(axis)
            if division.fade and part + 1 < division.count:
                length = len(outline.refined(axis, division.own(part)))
                following = (*place[:axis], part + 1, *place[axis + 1 :])
                tails[axis, following] = deferred(_tail)(piece, dims, length)
                piece = deferred(Piece.within)(piece, dict.fromkeys(dims, slice(length)))
            if (axis, place) in tails:
                # One share for all parts of a cell keeps its mean.
                cell = outline.lattice.factors[axis] if outline.lattice.has_cells(axis) else 1
                piece = deferred(fade_in)(piece, tails.pop((axis, place)), dims, cell)
        yield piece
        del piece  # before the next one is computed


def _tail(piece: Piece, dims: Sequence[str], start: int) -> Piece:
    # A view would keep the whole chunk in memory.
    members, names = piece.within(dict.fromkeys(dims, slice(start, None))).members, list(piece.filled)
    return replace(piece, members={member: fields[names].copy(deep=True) for member, fields in members.items()})


def fade_in(piece: Piece, tail: Piece, dims: Sequence[str], cell: int) -> Piece:
    """Blend the start of `piece`, in place, with the `tail` of the one before. Where they agree no bit changes."""
    for member, fields in tail.members.items():
        for name, field in fields.items():
            axis = next(axis for axis, dim in enumerate(field.dims) if dim in dims)
            old = np.moveaxis(field.values, axis, -1)
            new = np.moveaxis(piece.members[member][name].values, axis, -1)[..., : old.shape[-1]]
            if new.dtype != bool:
                share = ((np.arange(old.shape[-1]) // cell + 0.5) * cell / old.shape[-1]).astype(new.dtype)
                with np.errstate(invalid="ignore"):
                    np.copyto(new, old + share * (new - old), where=old != new)
            elif member != "solid":
                new |= old
    return piece
