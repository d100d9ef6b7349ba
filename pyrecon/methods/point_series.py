"""A block as the local model sees it: one standardised row per fluid point and component."""

import numpy as np

from pyrecon.kernels.stencil import Filters, zero_field
from pyrecon.methods.local_filters import FilterLearner
from pyrecon.methods.problem import Problem

_SHORT = 8  # snapshots


class PointLayout:
    """Rows run along time or, in a short record, along the longest space axis."""

    def __init__(self, problem: Problem) -> None:
        shape = problem.values.shape
        self.along_time = shape[-1] >= _SHORT
        along = len(shape) - 1 if self.along_time else 1 + int(np.argmax(shape[1:]))
        self._order = (*(axis for axis in range(1, len(shape)) if axis != along), 0, along)
        self.times = shape[along]
        # Solids that fill only part of a row, or only some components, are treated as gaps.
        solid = problem.solid.all(axis=(0, along), keepdims=True)
        self.fluid = ~np.broadcast_to(solid, shape).transpose(self._order)[..., 0, 0]

    def rows(self, block: np.ndarray) -> np.ndarray:
        """A (point, component, time) copy."""
        return block.transpose(self._order)[self.fluid]

    def put(self, block: np.ndarray, rows: np.ndarray) -> None:
        block.transpose(self._order)[self.fluid] = rows

    def locate(self, index: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        *place, component, time = (index[axis] for axis in self._order)
        return (np.cumsum(self.fluid).reshape(self.fluid.shape)[*place] - 1, component, time)


class PointSeries:
    """`field` holds (values - means) / units. Means are (point, component, 1), and units (component, 1)."""

    def __init__(
        self, layout: PointLayout, values: np.ndarray, missing: np.ndarray, means: np.ndarray, units: np.ndarray
    ) -> None:
        self._layout, self.means, self._units = layout, means, units.astype(values.dtype)
        self.free = layout.rows(missing)
        points, components, times = self.free.shape
        self.field, *self._scratch = (zero_field(points, components, times, values.dtype) for _ in range(5))
        self._live = self.field[..., :times]
        np.subtract(layout.rows(values), means.astype(values.dtype), out=self._live)
        self._live /= self._units
        self._live[np.isnan(self._live)] = 0
        self._scratch[0][..., :times] = self.free
        self._has_gaps = np.asarray(self.free.any(axis=(1, 2)))

    def gap_shares(self) -> np.ndarray:
        """A one-component field with the share of each vector that is not measured."""
        shares = zero_field(len(self.free), 1, self._layout.times, self.field.dtype)
        np.mean(self.free, axis=1, keepdims=True, dtype=shares.dtype, out=shares[..., : self._layout.times])
        return shares

    def centre(self) -> None:
        drift = self._live.mean(axis=-1, keepdims=True)
        self._live -= drift
        self.means = self.means + drift * self._units

    def relax(self, learner: FilterLearner, filters: Filters, steps: int, tolerance: float) -> None:
        learner.stencil.relax(
            self.field, filters, learner.unit_weights, self._has_gaps, self._scratch, steps, tolerance
        )

    def at(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        point, component, _ = index
        return self.field[index] * self._units[component, 0] + self.means[point, component, 0]

    def squared_moves(self, field: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Per row, from an earlier state."""
        moves = np.subtract(self.field, field, out=self._scratch[1])
        moves[..., : self._layout.times] += (self.means - means) / self._units
        return np.einsum("pct,pct->pc", moves, moves)

    def lone_variances(self) -> np.ndarray:
        """Per row, the sum over its gaps of the variance that each would have if all else were known."""
        return self._scratch[0].sum(axis=-1)

    def store(self, values: np.ndarray) -> None:
        """Write the gaps into the block. This uses the field up."""
        self._live *= self._units
        self._live += self.means.astype(values.dtype)
        self._layout.put(values, np.where(self.free, self._live, self._layout.rows(values)))
