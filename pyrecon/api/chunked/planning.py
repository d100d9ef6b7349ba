"""How much memory a run takes, and the largest chunks that fit."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.tiling import Division, Tiling
from pyrecon.api.solids import MIN_SNAPSHOTS
from pyrecon.kernels.runtime import thread_count
from pyrecon.methods.blocks import BLOCK_SNAPSHOTS, block_aspect, block_values


class _Cost(NamedTuple):
    """Measured peaks with a margin, from `benchmarks.streaming`."""

    fixed: float  # bytes, the interpreter and the libraries included
    given: float  # copies of the input
    fine: float  # copies of the result of an upscaling
    blocks: float  # copies of a block, for the methods that work in blocks


class _Appetite(NamedTuple):
    """What a method needs of time."""

    margin: int  # snapshots
    snapshots: int  # time is cut down to this before space is
    aspect: float  # snapshots for each point along a chunk's side, once all axes are cut


_INTERPOLATION = _Cost(330e6, 4, 3, 0)
_VALIDATED = _Cost(580e6, 4, 5, 34)
_LOW_RANK = _Cost(580e6, 9, 8, 20)
_COSTS = {"linear": _INTERPOLATION, "cubic": _INTERPOLATION, "svd": _LOW_RANK, "hosvd": _LOW_RANK}
_COPIES_PER_MEMBER = 3
_LABELLING_BYTES = 20  # for each point of the grid, to find its solids

_EACH_SNAPSHOT, _NEIGHBOURS = _Appetite(0, 16, 0.125), _Appetite(4, 96, 1)
_MODES = _Appetite(4, 2000, 16)  # a temporal mode gains little from a wide chunk, and much from a long one
_SPREAD_SNAPSHOTS = 500  # a series is not cut finer than this just to employ more workers
_SPACE_MARGIN = 2
# Longer chunks gain nothing, and up to here the result does not depend on the machine's memory.
_AMPLE_VALUES, _AMPLE_SNAPSHOTS = 1 << 27, 1000


class Planner:
    """`members` counts the outputs besides the data, such as `std`."""

    def __init__(self, outline: Outline, members: int = 0) -> None:
        self._outline, self._members = outline, members
        self._cost = _COSTS.get(outline.method, _VALIDATED)
        if self._cost is _INTERPOLATION and (members or outline.options.get("outliers")):
            self._cost = _VALIDATED  # which then finds the outliers, or estimates the error
        if self._cost is _INTERPOLATION and not outline.lattice.refines_time:
            self._appetite = _EACH_SNAPSHOT
        elif outline.upscales or outline.model:
            self._appetite = _NEIGHBOURS
        elif self._cost is _LOW_RANK:
            self._appetite = _MODES
        else:
            self._appetite = _Appetite(4, BLOCK_SNAPSHOTS, block_aspect(outline.lattice.dims))
        margins = [*[_SPACE_MARGIN] * outline.lattice.dims, self._appetite.margin]
        axes = zip(outline.lattice.coarse, margins, outline.grid.periodic, strict=True)
        self.whole = Tiling(tuple(Division(length, length, margin, wraps) for length, margin, wraps in axes))
        self._others = [
            (variable.nbytes, [outline.axis_of[str(dim)] for dim in variable.dims if dim in outline.axis_of])
            for name, variable in outline.data.variables.items()
            if name not in outline.names
        ]

    def memory_needed(self, tiling: Tiling) -> int:
        outline, cost = self._outline, self._cost
        lattice, size = outline.lattice, outline.series.dtype.itemsize
        *sides, snapshots = tiling.widths
        # A chunk may also read a measured snapshot beyond each of its ends.
        points = math.prod(sides) * min(snapshots + 2, outline.snapshots)
        vector, growth = outline.series.shape[0] * size, math.prod(lattice.fine) / math.prod(lattice.coarse)
        given, fine = vector * points, vector * points * growth
        block = min(given, size * block_values(given // size, lattice.dims))
        total = cost.fixed + given * cost.given + block * cost.blocks + fine * self._members * _COPIES_PER_MEMBER
        if outline.upscales:
            total += fine * (cost.fine + (0 if lattice.is_whole else 2**lattice.dims))
        if stored := outline.data[outline.names[0]].chunks:
            # Dask's threads read ahead, and hold what is yet to be written.
            total += thread_count() * (given + fine + tiling.cuts_space * size * math.prod(map(max, stored)))
        total += tiling.waiting_points() * vector * growth * (1 + 1 / size + self._members)
        if tiling.cuts_space and outline.snapshots >= MIN_SNAPSHOTS:
            total += _LABELLING_BYTES * math.prod(lattice.coarse[:-1])
        shares = [division.width / division.length for division in tiling.divisions]
        return math.ceil(total + 3 * sum(held * math.prod(shares[a] for a in axes) for held, axes in self._others))

    def tilings(self, workers: int = 0, whole_grid: bool = False) -> Iterator[Tiling]:
        """From the largest chunks that are of use, down to the smallest. Time is cut first."""
        outline, appetite, time = self._outline, self._appetite, self._outline.lattice.dims
        longest: float = max(_AMPLE_SNAPSHOTS, _AMPLE_VALUES // math.prod(outline.result.shape[:-1]))
        if workers:
            longest = min(longest, max(_SPREAD_SNAPSHOTS, self._in_a_block(), outline.snapshots // workers))
        # A model belongs to its whole grid, and a chunk must start on a point that both grids have.
        in_space = [] if whole_grid or outline.model else range(time)
        axes = [time, *(axis for axis in in_space if outline.lattice.is_whole_along(axis))]
        tiling = self.whole
        while True:
            finer = {axis: division for axis in axes if (division := tiling.divisions[axis].finer())}
            widths = tiling.widths
            if widths[time] <= max(longest, appetite.snapshots):
                yield tiling
            if not finer:
                return
            if time in finer and widths[time] > appetite.snapshots:
                axis = time
            else:
                axis = max(finer, key=lambda axis: widths[axis] / (appetite.aspect if axis == time else 1))
            tiling = tiling.with_division(axis, finer[axis])

    def is_accurate(self, tiling: Tiling) -> bool:
        """Whether a chunk holds about as much to learn from as a block of a series in memory does."""
        if self._appetite in (_EACH_SNAPSHOT, _NEIGHBOURS) or tiling.count == 1:
            return True
        *sides, snapshots = tiling.widths
        is_long = tiling.cuts_space or 2 * snapshots >= min(
            self._appetite.snapshots, self._appetite.aspect * max(sides)
        )
        return is_long and 2 * snapshots * math.prod(sides) >= self._in_a_block() * math.prod(self.whole.widths[:-1])

    def _in_a_block(self) -> float:
        """The snapshots of the whole grid that would stay one block in memory."""
        return block_values(0, self._outline.lattice.dims) / math.prod(self._outline.series.shape[:-1])
