"""What every method is given and gives back. Arrays here are C-contiguous (component, *space, time)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pyrecon.kernels.masks import Survey


@dataclass(frozen=True)
class Grid:
    """Increasing coordinates of each space axis and then of time, and which of those axes wrap."""

    axes: tuple[np.ndarray, ...]
    periodic: tuple[bool, ...]

    @property
    def space(self) -> tuple[np.ndarray, ...]:
        return self.axes[:-1]

    @property
    def times(self) -> np.ndarray:
        return self.axes[-1]

    def period(self, axis: int) -> float:
        """The distance after which an axis repeats, or 0."""
        at = self.axes[axis]
        return float(at[-1] - at[0] + np.median(np.diff(at))) if self.periodic[axis] and len(at) > 1 else 0.0


@dataclass(frozen=True)
class Progress:
    """One finished step of a run. `total` is the most that the stage can take."""

    stage: str
    iteration: int
    total: int
    change: float | None = None


@dataclass(frozen=True)
class Problem:
    """A series with NaN at its gaps and solids. A method fills `values` in place, and may write in solids."""

    values: np.ndarray
    solid: np.ndarray  # broadcasts against `values`
    grid: Grid
    survey: Survey  # of `values` as they came
    seed: int = 0
    report: Callable[[Progress], None] = lambda progress: None

    @cached_property
    def gap_counts(self) -> np.ndarray:
        """Values to fill at each point: (component, *space)."""
        times = self.values.shape[-1]
        return times - self.survey.point_counts - self.solid.sum(axis=-1) * (times // self.solid.shape[-1])

    def gaps(self) -> np.ndarray:
        return self.survey.missing() & ~self.solid

    def clear_solid(self) -> None:
        """Put NaN back in the solid."""
        if self.solid.any():
            np.copyto(self.values, np.nan, where=self.solid)

    def emptied(self) -> "Problem":
        """A silent copy with NaN at the gaps again."""
        return replace(self, values=np.where(self.survey.missing(), np.nan, self.values), report=lambda progress: None)


@dataclass(frozen=True)
class Fit:
    """What a method found besides the filled values."""

    method: str
    denoise: Callable[[], np.ndarray]
    rank: int | tuple[int, ...] | None = None
    converged: bool = True
    history: list[float] = field(default_factory=list)
    blend: dict[str, float] = field(default_factory=dict)  # the methods that were combined, and their shares
