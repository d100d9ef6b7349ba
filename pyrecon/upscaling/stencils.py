"""Stencils, as (tap, 5) arrays of a component, three offsets in space and one in time."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from pyrecon.upscaling.lattice import Lattice

_WIDEST = 5


def ball(components: int, shape: Sequence[int], radii: Mapping[int, float], middle: float = 0.5) -> np.ndarray:
    """For each lag in `radii`, the points within its radius of a cell's middle, or of a point if `middle` is 0."""
    longest = [n // 2 if middle else (n - 1) // 2 for n in (*shape, 1, 1)[:3]]
    spans = [range(-min(n, _WIDEST), min(n, _WIDEST) + 1) for n in longest]
    offsets = np.array(list(itertools.product(*spans)))
    distances = np.linalg.norm((offsets - middle)[:, np.greater(longest, 0)], axis=1)
    taps = [
        (c, *at, lag) for lag, most in radii.items() for c in range(components) for at in offsets[distances <= most]
    ]
    return np.array(taps, np.int32)


def neighbours(lattice: Lattice, taps: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of a (coarse value, time) matrix that each (cell, tap) reads, and whether it lies within the grid."""
    rows, inside = taps[None, :, 0].astype(np.intp), np.ones((len(cells), len(taps)), bool)
    for axis, at in enumerate(np.unravel_index(cells, lattice.coarse[:-1])):
        length, wanted = lattice.coarse[axis], at[:, None] + taps[:, 1 + axis]
        found = wanted % length if lattice.periodic[axis] else wanted.clip(0, length - 1)
        inside &= lattice.periodic[axis] | (found == wanted)
        rows = rows * length + found
    return rows, inside
