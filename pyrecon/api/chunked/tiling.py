"""Overlapping chunks, all of one shape so that code is compiled once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

Place = tuple[int, ...]  # a chunk's number along each space axis, and then along time


@dataclass(frozen=True)
class Division:
    """Of one axis, into parts of `step` points. A part fades into the next over `fade`, and sees `margin` further."""

    length: int
    step: int
    margin: int = 0
    wraps: bool = False

    @property
    def fade(self) -> int:
        return 2 * self.margin * self.is_cut

    @property
    def count(self) -> int:
        return -(-self.length // self.step)

    @property
    def is_cut(self) -> bool:
        return self.step < self.length

    @property
    def width(self) -> int:
        return min(self.length, self.step + 4 * self.margin)

    def own(self, part: int) -> range:
        return range(part * self.step, min((part + 1) * self.step, self.length))

    def kept(self, part: int) -> range:
        """Its own points, and those that it shares with the next part."""
        return range(part * self.step, min((part + 1) * self.step + self.fade, self.length))

    def read(self, part: int) -> range:
        """On an axis that wraps, this can reach beyond either end."""
        start = part * self.step - self.margin
        if not (self.wraps and self.is_cut):
            start = max(0, min(start, self.length - self.width))
        return range(start, start + self.width)

    def finer(self) -> "Division | None":
        """A few more parts, unless their overlap would outweigh them."""
        count = self.count + 1 + self.count // 32
        step = min(-(-self.length // count), self.width - 4 * self.margin - 1)
        return Division(self.length, step, self.margin, self.wraps) if step >= max(1, 4 * self.margin) else None


@dataclass(frozen=True)
class Tiling:
    divisions: tuple[Division, ...]

    @property
    def count(self) -> int:
        return math.prod(division.count for division in self.divisions)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(division.width for division in self.divisions)

    @property
    def cuts_space(self) -> bool:
        return any(division.is_cut for division in self.divisions[:-1])

    def with_division(self, axis: int, division: Division) -> "Tiling":
        return Tiling(tuple(division if number == axis else old for number, old in enumerate(self.divisions)))

    def places(self) -> Iterator[Place]:
        order = self._order()
        for parts in product(*(range(self.divisions[axis].count) for axis in order)):
            yield tuple(parts[order.index(axis)] for axis in range(len(order)))

    def waiting_points(self) -> float:
        """The most that are held at any time for later chunks to fade in from."""
        extents = [division.length * (1 + division.fade / division.step) for division in self.divisions]
        total = 0.0
        for axis in self._order():
            total += self.divisions[axis].fade * math.prod(extents) / extents[axis]
            extents[axis] = self.divisions[axis].step + self.divisions[axis].fade
        return total

    def _order(self) -> list[int]:
        """A whole cross-section of the slowest axis waits, so that is the axis with the smallest."""
        return sorted(range(len(self.divisions)), key=lambda a: (self.divisions[a].fade / self.divisions[a].length, -a))
