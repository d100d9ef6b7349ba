"""The regression problem of one stencil: what each cell reads, and what it should add to the splines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyrecon.learning.examples import Examples
from pyrecon.upscaling.stencils import neighbours

_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Scaling:
    """Taken from the training snapshots alone."""

    scale: np.ndarray  # (component,)
    centre: np.ndarray  # (component, *space), of the coarse values
    bias: np.ndarray  # (cell, output), of the targets


class Targets:
    """A stretch's shortfall at one phase between its coarse snapshots, cell by cell."""

    def __init__(self, examples: Examples, shortfall: np.ndarray, phase: int) -> None:
        self.examples = examples
        self._rows = shortfall.reshape(len(shortfall), -1, shortfall.shape[-1])[..., phase :: examples.time_factor]
        self._index, self._exists = examples.lattice.cell_points()
        self.outputs = len(shortfall) * self._index.shape[1]

    def at(self, cells: np.ndarray, times: slice, scale: np.ndarray) -> np.ndarray:
        """(cell, output, time), NaN where there is nothing to learn."""
        values = (self._rows[:, self._index[cells], times] / scale[:, None, None, None]).astype(np.float32)
        values[:, ~self._exists[cells]] = np.nan
        return values.swapaxes(0, 1).reshape(len(cells), self.outputs, -1)

    def scaling(self, per_point: bool) -> Scaling:
        """About each point's time mean, or about each component's level."""
        coarse, (levels, scale) = self.examples.coarse, self.examples.levels_and_scales()
        bias = np.zeros((len(self._index), self.outputs), np.float32)
        if not per_point:
            return Scaling(scale, np.multiply.outer(levels, np.ones(coarse.shape[1:-1])), bias)
        for cells in chunks(np.arange(len(bias)), self.outputs * coarse.shape[-1]):
            values = self.at(cells, slice(None), scale)
            bias[cells] = np.nansum(values, axis=-1) / np.maximum(np.isfinite(values).sum(axis=-1), 1)
        return Scaling(scale, coarse.mean(axis=-1, dtype=float), bias)


class Design:
    """It covers the snapshots that have `margins` others before and after them."""

    def __init__(self, targets: Targets, scaling: Scaling, taps: np.ndarray, margins: tuple[int, int]) -> None:
        self._targets, self._scaling, self.taps = targets, scaling, taps
        coarse, self.lattice = targets.examples.coarse, targets.examples.lattice
        scaled = np.empty(coarse.shape, np.float32)
        for to, field, centre, scale in zip(scaled, coarse, scaling.centre, scaling.scale, strict=True):
            to[...] = (field - centre[..., None]) / scale
        self.times = slice(margins[0], coarse.shape[-1] - margins[1])
        self.snapshots, self.outputs = self.times.stop - self.times.start, targets.outputs
        self.cells = math.prod(coarse.shape[1:-1])
        self._windows = sliding_window_view(scaled.reshape(-1, coarse.shape[-1]), self.snapshots, axis=1)
        self._rows = neighbours(self.lattice, taps, np.arange(self.cells))[0]

    @property
    def matrix(self) -> np.ndarray:
        """(coarse value, snapshot)."""
        return self._windows[:, self.times.start]

    def features(self, cells: np.ndarray) -> np.ndarray:
        """(cell, tap, snapshot)."""
        return self._windows[self._rows[cells], self.taps[:, -1] + self.times.start]

    def targets(self, cells: np.ndarray) -> np.ndarray:
        """(cell, output, snapshot), with NaN."""
        return self._targets.at(cells, self.times, self._scaling.scale) - self._scaling.bias[cells, :, None]

    def chunks(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        return chunks(cells, (len(self.taps) + self.outputs) * max(self.snapshots, self.outputs))


def chunks(cells: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    step = max(1, _VALUES_AT_ONCE // values_each)
    return (cells[start : start + step] for start in range(0, len(cells), step))
