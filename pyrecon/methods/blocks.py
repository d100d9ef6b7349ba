"""Overlapping blocks of one shape, with even time steps, so that time is linear and working memory bounded."""

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from pyrecon.kernels.boxes import blend_box, cut_box
from pyrecon.kernels.masks import survey
from pyrecon.kernels.stencil import MAX_COMPONENTS
from pyrecon.methods.problem import Grid, Problem

BLOCK_VALUES = (3 << 20, 7 << 18, 16 << 20)  # a series that stays whole; the least and the most of one that is cut
_SHARE = 20  # the methods hold up to 30 arrays of a block's size
_SPACE_OVERLAP, _TIME_OVERLAP = 8, 12
# Filters and temporal modes learn from a block's length, so that must depend little on its size.
BLOCK_SNAPSHOTS = 512  # time is cut down to this before space is
_LONGEST_SKIP = 8  # snapshots further apart say little about each other


@dataclass(frozen=True)
class Span:
    """A block's extent along one axis."""

    index: np.ndarray  # into the series; -1 for a skipped snapshot
    at: np.ndarray
    share: np.ndarray  # of this block's values against those of earlier blocks; NaN where it has none to give
    owned: np.ndarray  # each position of the series is owned by one span


@dataclass(frozen=True)
class Block:
    components: np.ndarray
    spans: tuple[Span, ...]

    @classmethod
    def whole(cls, problem: Problem) -> "Block":
        spans = [Span(np.arange(len(at)), at, np.ones(len(at)), np.ones(len(at), bool)) for at in problem.grid.axes]
        return cls(np.arange(len(problem.values)), tuple(spans))

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.components), *(len(span.index) for span in self.spans))

    def cut(self, problem: Problem) -> Problem:
        """This part of the problem as it came, whatever has been filled since."""
        values = self.take(problem.values, problem.survey.missing_bits)
        grid = Grid(tuple(span.at for span in self.spans), (False,) * len(self.spans))
        return Problem(values, self.take_mask(problem.solid), grid, survey(values), problem.seed, problem.report)

    def take(self, series: np.ndarray, missing_bits: np.ndarray | None = None) -> np.ndarray:
        return cut_box(series, missing_bits, self._rows(series.shape), self.spans[-1].index).reshape(self.shape)

    def take_mask(self, mask: np.ndarray) -> np.ndarray:
        """Of a mask whose component and time axes may have length one."""
        indices = (self.components, *(span.index for span in self.spans))
        part = mask[np.ix_(*(index if length > 1 else [0] for index, length in zip(indices, mask.shape, strict=True)))]
        return part & self.real() if mask.shape[-1] > 1 else part

    def owned(self) -> np.ndarray:
        """True at the (*space, time) positions that this block answers for."""
        return reduce(np.logical_and.outer, (span.owned for span in self.spans))

    def owns(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        return np.logical_and.reduce([span.owned[i] for span, i in zip(self.spans, index, strict=True)])

    def real(self) -> np.ndarray:
        """True at the snapshots that the series has."""
        return self.spans[-1].index >= 0

    def to_series(self, index: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        return (self.components[index[0]], *(span.index[i] for span, i in zip(self.spans, index[1:], strict=True)))

    def paste(self, series: np.ndarray, values: np.ndarray, where: np.ndarray) -> None:
        """Write `values` into `series`, fading them in where it is not NaN. Blocks must come in their order."""
        *space, time = self.spans
        shares = reduce(np.multiply.outer, (span.share for span in space), np.ones(len(self.components)))
        blend_box(series, values, where, self._rows(series.shape), shares.ravel(), time.index, time.share)

    def _rows(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.ravel_multi_index(
            np.ix_(self.components, *(span.index for span in self.spans[:-1])), shape[:-1]
        ).ravel()


def block_values(series_values: int, dims: int) -> int:
    """The most that a block of such a series holds."""
    # Overlaps take up more of a block in 3-D.
    whole, least, most = np.multiply(BLOCK_VALUES, (3, 3, 1) if dims > 2 else 1)
    return int(whole if series_values <= whole else np.clip(series_values // _SHARE, least, most))


def block_aspect(dims: int) -> int:
    """Snapshots for each point along a block's side. Narrow blocks in 3-D would be mostly overlap."""
    return 3 if dims > 2 else 12


def plan_blocks(problem: Problem) -> list[Block]:
    grid, count = problem.grid, len(problem.values)
    groups = np.array_split(np.arange(count), -(-count // MAX_COMPONENTS))
    overlaps = [_SPACE_OVERLAP] * len(grid.space) + [_TIME_OVERLAP]
    lines = [_line(grid, axis, overlap) for axis, overlap in enumerate(overlaps)]
    limit = block_values(problem.values.size, len(grid.space)) // len(groups[0])
    pieces = np.ones(len(lines), int)
    full = np.array([len(line.index) for line in lines])
    while (lengths := -(-(full + (pieces - 1) * overlaps) // pieces)).prod() > limit:
        sides = [*lengths[:-1], lengths[-1] / block_aspect(len(grid.space))]
        pieces[-1 if lengths[-1] > BLOCK_SNAPSHOTS else np.argmax(sides)] += 1
    spans = [_split(*cut) for cut in zip(lines, pieces, lengths, strict=True)]
    return [Block(group, box) for group in groups for box in product(*spans)]


def _line(grid: Grid, axis: int, margin: int) -> Span:
    """A whole axis, with a place for each skipped snapshot and copies beyond a periodic seam."""
    at = grid.axes[axis]
    index = np.arange(len(at))
    if axis == len(grid.space) and len(at) > 2:
        steps = np.diff(at)
        # Rounding makes calendar months even.
        slots = np.clip(np.rint(steps / np.quantile(steps, 0.25, method="lower")), 1, _LONGEST_SKIP).astype(int)
        while slots.sum() > 3 * len(slots):
            slots = np.minimum(slots, slots.max() - 1)
        places = np.concatenate([[0], np.cumsum(slots)])
        index = np.full(places[-1] + 1, -1)
        index[places] = np.arange(len(at))
        at = np.interp(np.arange(len(index)), places, at)
    margin = min(margin, len(at)) if grid.period(axis) else 0
    turns, position = np.divmod(np.arange(-margin, len(at) + margin), len(at))
    index = index[position]
    owned = (turns == 0) & (index >= 0)
    return Span(index, at[position] + turns * grid.period(axis), np.where(owned, 1, np.nan), owned)


def _split(line: Span, pieces: int, length: int) -> list[Span]:
    starts = np.linspace(0, len(line.index) - length, pieces).round().astype(int)
    seams = [-np.inf, *((starts[1:] + starts[:-1] + length - 1) / 2), np.inf]
    spans = []
    for piece, start in enumerate(starts):
        part = np.arange(start, start + length)
        fade = (starts[piece - 1] + length - start) / 2 if piece else 1
        share = line.share[part] * np.clip(0.5 + (part - seams[piece]) / fade, 0, 1)
        owned = line.owned[part] & (part >= seams[piece]) & (part < seams[piece + 1])
        spans.append(Span(line.index[part], line.at[part], share, owned))
    return spans
