"""Filters over the fluid points of a grid. `csrc/kernels/local_model.hpp` defines what they compute."""

from dataclasses import dataclass

import _pyrecon
import numpy as np

from pyrecon.kernels.lanes import LANES, aligned_empty, padded
from pyrecon.kernels.runtime import thread_count

MAX_COMPONENTS = 3


def zero_field(points: int, components: int, times: int, dtype: np.dtype) -> np.ndarray:
    """A (point, component, padded time) field, with the guard zeros around it that the kernels read."""
    shape = (points, components, padded(times))
    memory = aligned_empty((int(np.prod(shape)) + 2 * LANES,), dtype)
    memory.fill(0)
    return memory[LANES:-LANES].reshape(shape)


@dataclass(frozen=True)
class Groups:
    """Points sorted by a label from 0 up. Those of group g are `points[start[g] : start[g + 1]]`."""

    label: np.ndarray
    start: np.ndarray
    points: np.ndarray

    @classmethod
    def of(cls, label: np.ndarray, count: int, among: np.ndarray | None = None) -> "Groups":
        points = np.arange(len(label)) if among is None else np.flatnonzero(among)
        points = points[np.argsort(label[points], kind="stable")]
        start = np.searchsorted(label[points], np.arange(count + 1))
        return cls(*(array.astype(np.int32) for array in (label, start, points)))


@dataclass(frozen=True)
class Filters:
    group: np.ndarray  # of each point
    coefficients: np.ndarray  # (group, depth + 1, tap × input, output)


class Stencil:
    """`taps` has a row of (*offset, lag) each, sorted by lag, the point itself first. Fields are `zero_field`s."""

    vector_bytes: int = _pyrecon.WIDEST_VECTORS

    def __init__(self, fluid: np.ndarray, taps: np.ndarray, components: int, times: int) -> None:
        self.taps, self.components, self.times = taps, components, times
        self.depth = int(taps[-1, -1])
        self.size = len(taps) * components
        margins = np.abs(taps[:, :-1]).max(axis=0)
        inside = np.pad(fluid, [(margin, margin) for margin in margins])
        self._place = np.flatnonzero(inside)
        self._inside = inside.ravel()
        self.points = len(self._place)
        point_at = np.full(inside.size, -1)
        point_at[self._place] = np.arange(self.points)
        self._offsets = taps[:, :-1] @ np.cumprod((1, *inside.shape[:0:-1]))[::-1]
        reach = np.searchsorted(taps[:, -1], np.arange(self.depth + 1), side="right")
        tables = (self._place, point_at, self._offsets, taps[:, -1], reach)
        self._kernel = _pyrecon.Stencil(components, times, *(table.astype(np.int32) for table in tables))

    def touches(self, marked: np.ndarray) -> np.ndarray:
        """Which points have a marked point among their taps."""
        on_grid = np.zeros_like(self._inside)
        on_grid[self._place] = marked
        offsets = np.unique(self._offsets) if marked.any() else [0]
        return np.logical_or.reduce([on_grid[self._place + offset] for offset in offsets])

    def patterns(self) -> np.ndarray:
        """Per point, a key for its set of absent neighbours. It is 0 where none is absent."""
        offsets = np.unique(self._offsets)
        keys = np.zeros(self.points, np.uint64)
        for offset, key in zip(offsets, np.random.default_rng(0).bit_generator.random_raw(len(offsets)), strict=True):
            keys[~self._inside[self._place + offset]] ^= key
        return keys

    def whiten(self, values: np.ndarray, filters: Filters, weights: np.ndarray, out: np.ndarray) -> np.ndarray:
        """The weighted prediction errors."""
        self._kernel.whiten(values, filters.group, filters.coefficients, weights, out, *self._machine())
        return out

    def relax(
        self,
        values: np.ndarray,
        filters: Filters,
        weights: np.ndarray,
        has_gaps: np.ndarray,
        scratch: list[np.ndarray],
        steps: int,
        tolerance: float = 0.0,
    ) -> int:
        """Move the gaps towards their expectation. Of four scratch fields, the first marks the gaps with non-zeros."""
        scratch[1].fill(0)
        scratch[2].fill(0)
        return self._kernel.relax(
            values, filters.group, filters.coefficients, weights, has_gaps, *scratch, steps, tolerance, *self._machine()
        )

    def pool(
        self, values: np.ndarray, weights: np.ndarray, groups: Groups, stride: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Per group, the sums of the weighted products of the taps, and of the weights."""
        return self._kernel.pool(values, weights, groups.start, groups.points, stride, *self._machine())

    def fit(
        self,
        values: np.ndarray,
        weights: np.ndarray,
        groups: Groups,
        stride: int,
        priors: np.ndarray,
        prior_of_point: np.ndarray,
        prior_weight: float,
        ridge: float,
    ) -> Filters:
        """Each group's filter from its own samples, every `stride`-th or none, and its prior's mean products."""
        prior = prior_of_point[groups.points[groups.start[:-1]]].astype(np.int32)
        coefficients = self._kernel.fit(
            values, weights, groups.start, groups.points, stride, priors, prior, prior_weight, ridge, *self._machine()
        )
        return Filters(groups.label, coefficients)

    def _machine(self) -> tuple[int, int]:
        return thread_count(), self.vector_bytes
