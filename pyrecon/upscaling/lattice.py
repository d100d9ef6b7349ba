"""How a fine grid lies on a coarse one."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pyrecon.methods.problem import Grid


@dataclass(frozen=True)
class Lattice:
    """Tuples run over the space axes and then time. With `cells`, values are means over cells of space."""

    coarse: tuple[int, ...]
    fine: tuple[int, ...]
    periodic: tuple[bool, ...]
    cells: bool = False

    @classmethod
    @lru_cache(64)
    def by_factors(
        cls, coarse: tuple[int, ...], factors: tuple[int, ...], periodic: tuple[bool, ...], cells: bool
    ) -> "Lattice":
        same = cls(coarse, coarse, periodic, cells)
        fine = [same.intervals(axis)[0] * f + same.is_fenced(axis) for axis, f in enumerate(factors)]
        return replace(same, fine=tuple(1 if n == 1 else m for n, m in zip(coarse, fine, strict=True)))

    @property
    def dims(self) -> int:
        return len(self.coarse) - 1

    @property
    def refines_time(self) -> bool:
        return self.coarse[-1] != self.fine[-1]

    def has_cells(self, axis: int) -> bool:
        return self.cells and axis % len(self.coarse) < self.dims

    def is_fenced(self, axis: int) -> bool:
        """The axis has one more point than intervals."""
        return not (self.periodic[axis] or self.has_cells(axis))

    def intervals(self, axis: int) -> tuple[int, int]:
        """Coarse and fine."""
        return self.coarse[axis] - self.is_fenced(axis), self.fine[axis] - self.is_fenced(axis)

    def _ratio(self, axis: int) -> tuple[int, int]:
        coarse, fine = self.intervals(axis)
        common = math.gcd(coarse, fine)
        return (coarse // common, fine // common) if common else (1, 1)

    @property
    def factors(self) -> tuple[int, ...]:
        """Rounded up: the most fine points that a coarse one owns along each axis."""
        return tuple(-(-fine // coarse) for coarse, fine in map(self._ratio, range(len(self.coarse))))

    @property
    def is_whole(self) -> bool:
        """Every factor in space is a whole number."""
        return all(map(self.is_whole_along, range(self.dims)))

    def is_whole_along(self, axis: int) -> bool:
        return self._ratio(axis)[0] == 1

    def starts(self, axis: int) -> np.ndarray:
        """The first fine point that each coarse one owns, and the end."""
        coarse, fine = self._ratio(axis)
        return np.append(-(-np.arange(self.coarse[axis]) * fine // coarse), self.fine[axis])

    def places(self, axis: int) -> np.ndarray:
        """Where the fine points lie, counted in coarse points."""
        coarse, fine = self._ratio(axis)
        shift = 0.5 * self.has_cells(axis)
        return (np.arange(self.fine[axis]) + shift) * coarse / fine - shift

    def shared(self) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The index, into a coarse and into a fine (component, *space, time) array, of the values that both have."""
        if self.cells and self.coarse[:-1] != self.fine[:-1]:
            return (slice(0),) * (self.dims + 2), (slice(0),) * (self.dims + 2)
        coarse, fine = zip((1, 1), *map(self._ratio, range(len(self.coarse))), strict=True)
        return tuple(slice(None, None, step) for step in coarse), tuple(slice(None, None, step) for step in fine)

    def over(self, snapshots: int, time_factor: int = 1) -> "Lattice":
        """The same grids, for another record."""
        fine = (snapshots - 1) * time_factor + 1
        return Lattice(
            (*self.coarse[:-1], snapshots), (*self.fine[:-1], fine), (*self.periodic[:-1], False), self.cells
        )

    def in_steps(self) -> Grid:
        """The coarse grid, with distance counted in steps."""
        return Grid(tuple(np.arange(float(length)) for length in self.coarse), self.periodic)

    def coarsen_mask(self, mask: np.ndarray) -> np.ndarray:
        """A coarse point follows the fine one nearest to it. A cell is set if all its parts are."""
        for axis in range(len(self.coarse)):
            if mask.shape[axis + 1] == 1:
                continue
            if self.has_cells(axis):
                mask = np.logical_and.reduceat(mask, self.starts(axis)[:-1], axis + 1)
            else:
                coarse, fine = self._ratio(axis)
                nearest = np.rint(np.arange(self.coarse[axis]) * fine / coarse).astype(int)
                mask = mask.take(nearest, axis + 1, mode="wrap")
        return mask

    def refine_mask(self, mask: np.ndarray) -> np.ndarray:
        """A fine point follows the coarse one nearest to it; half way, it is set only if both are."""
        for axis in range(len(self.coarse)):
            if mask.shape[axis + 1] > 1:
                at = self.places(axis)
                below, above = np.ceil(at - 0.5).astype(int), np.floor(at + 0.5).astype(int)
                mask = mask.take(below, axis + 1, mode="wrap") & mask.take(above, axis + 1, mode="wrap")
        return mask

    def cell_points(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of each coarse point's fine points as (cell, slot), and which of those slots exist."""
        index, exists = np.zeros((1, 1), np.intp), np.ones((1, 1), bool)
        for axis, factor in enumerate(self.factors[:-1]):
            starts = self.starts(axis)
            owned = starts[:-1, None] + np.arange(factor)
            index = index[:, None, :, None] * self.fine[axis] + np.minimum(owned, self.fine[axis] - 1)[:, None]
            index = index.reshape(-1, index.shape[2] * factor)
            exists = (exists[:, None, :, None] & (owned < starts[1:, None])[:, None]).reshape(index.shape)
        return index, exists
