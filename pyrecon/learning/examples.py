"""Coarse and fine pairs to learn from."""

from dataclasses import dataclass, replace

import numpy as np

from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_ROUNDING = 4  # in the last place


@dataclass(frozen=True)
class Examples:
    """One stretch of a record. Arrays are (component, *space, time)."""

    coarse: np.ndarray  # with no NaN
    fine: np.ndarray  # NaN where it is unknown or solid
    lattice: Lattice
    keeps_coarse: bool  # the coarse values are samples, or cell means, of the fine ones

    @property
    def time_factor(self) -> int:
        return self.lattice.factors[-1]

    def between(self, first: int, last: int) -> "Examples":
        """Coarse snapshots `first` to `last` - 1, and the fine ones that they span."""
        fine = self.fine[..., first * self.time_factor : (last - 1) * self.time_factor + 1]
        lattice = self.lattice.over(last - first, self.time_factor)
        return replace(self, coarse=self.coarse[..., first:last], fine=fine, lattice=lattice)

    def shortfall(self) -> np.ndarray:
        """What cubic splines miss. Every model learns this."""
        missed = spline(self.coarse, self.lattice)
        np.subtract(self.fine, missed, out=missed)
        if self.keeps_coarse:
            missed[self.lattice.shared()[1]] = np.nan
        return missed

    def levels_and_scales(self) -> tuple[np.ndarray, np.ndarray]:
        """Each component's mean, and its root mean square departure from it."""
        levels = np.array([field.mean(dtype=float) for field in self.coarse])
        scales = np.array([field.std(dtype=float) for field in self.coarse])
        # A uniform component must not have its rounding errors blown up.
        is_uniform = scales <= np.finfo(self.coarse.dtype).eps * np.abs(levels) * _ROUNDING
        return levels, np.where(is_uniform, np.where(levels == 0, 1.0, np.abs(levels)), scales)


@dataclass(frozen=True)
class Split:
    """Three stretches in time order. Each is a record of its own, so nothing passes between them."""

    whole: Examples
    training_end: int
    validation_end: int

    @property
    def training(self) -> Examples:
        return self.whole.between(0, self.training_end)

    @property
    def validation(self) -> Examples:
        return self.whole.between(self.training_end, self.validation_end)

    @property
    def test(self) -> Examples:
        return self.whole.between(self.validation_end, self.whole.coarse.shape[-1])
