"""The values that a low-rank model cannot determine, and that therefore stay interpolated."""

from collections.abc import Sequence

import numpy as np

from pyrecon.methods.problem import Problem


class Undetermined:
    """Points and snapshots with fewer measurements than the model has unknowns for them."""

    def __init__(self, problem: Problem, ranks: Sequence[int], waived: bool = False) -> None:
        self._values, self._solid = problem.values, problem.solid
        counts = problem.survey.point_counts
        snapshot_counts = problem.survey.snapshot_counts.sum(axis=0)
        if waived:
            counts, snapshot_counts = counts + ranks[-1], snapshot_counts + ranks[-1]
        self.snapshots = np.flatnonzero((snapshot_counts < ranks[-1]) & (snapshot_counts < counts.size))
        self._empty_snapshots = np.flatnonzero(snapshot_counts == 0)
        truncated = [axis for axis, length in enumerate(counts.shape) if ranks[axis] < length]
        # Only truncation ties the points along an axis together.
        shared = counts.sum(axis=tuple(truncated), keepdims=True)
        self._empty_points = np.broadcast_to(shared == 0, counts.shape).copy()
        for axis in truncated:
            self._empty_points |= ~counts.any(axis=tuple(set(range(counts.ndim)) - {axis}), keepdims=True)
        self.points = self._empty_points | (shared < ranks[-1])
        self._kept_points = self.points & (problem.gap_counts > 0)

    def counted_points(self) -> np.ndarray:
        """The fluid points that the model does determine."""
        return ~(self.points | self._solid.all(axis=-1))

    def covers(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        return self.points[index[:-1]] | np.isin(index[-1], self.snapshots)

    def any(self) -> bool:
        return bool(self.snapshots.size or self._kept_points.any())

    def remember(self) -> None:
        """Keep the interpolated values that the series holds now."""
        self._kept = self._values[self._kept_points], self._values[..., self.snapshots]

    def silence(self) -> None:
        """Zero what has no measurement at all. It then stays zero, and has no say in the model."""
        self._values[self._empty_points] = 0
        self._values[..., self._empty_snapshots] = 0

    def restore(self, series: np.ndarray) -> np.ndarray:
        series[self._kept_points], series[..., self.snapshots] = self._kept
        return series
