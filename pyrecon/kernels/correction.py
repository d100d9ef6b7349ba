"""A linear correction to an interpolated field. csrc/kernels/correction.hpp defines the arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import _pyrecon
import numpy as np

from pyrecon.kernels.runtime import thread_count

_COARSE_VALUES_PER_CALL = 1 << 22  # bounds the memory, and Ctrl-C is heard between calls
_BLOCK = 16


def _nothing() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class Correction:
    scale: np.ndarray  # (component,)
    centre: np.ndarray  # (component, *space)
    taps: np.ndarray  # (tap, 5): component, three offsets in space, one in time
    groups: np.ndarray  # (cell,)
    weights: np.ndarray  # (group, output, tap)
    encoder: np.ndarray = field(default_factory=_nothing)  # (mode, coarse value)
    local: np.ndarray = field(default_factory=_nothing)  # (cell, output, 1 + mode)

    @property
    def reach(self) -> tuple[int, int]:
        """How many snapshots it reads before and after the one that it corrects."""
        return max(0, -int(self.taps[:, -1].min())), max(0, int(self.taps[:, -1].max()))

    def on(self, coarse: Sequence[int], fine: Sequence[int], periodic: Sequence[bool], cells: bool) -> "Corrector":
        """Ready to run between these space shapes. Raises ValueError if the arrays do not fit them."""
        spare = 3 - len(coarse)
        grid = [*coarse, *[1] * spare], [*fine, *[1] * spare], [*periodic, *[False] * spare]
        arrays = self.scale, self.centre, self.taps, self.groups, self.weights, self.encoder, self.local
        remake = partial(self.on, coarse, fine, periodic, cells)
        return Corrector(_pyrecon.Correction(*grid, cells, *arrays), self.reach, remake)


@dataclass(frozen=True)
class Corrector:
    kernel: _pyrecon.Correction
    reach: tuple[int, int]
    remake: Callable[[], "Corrector"]

    def __reduce__(self) -> tuple[Callable[[], "Corrector"], tuple[()]]:
        """For the workers of a cluster."""
        return self.remake, ()

    def add(self, coarse: np.ndarray, fine: np.ndarray, first: int, last: int) -> None:
        """Correct snapshots `first` to `last` - 1 of `fine`. Both arrays are (component, *space, time)."""
        index = (..., *[None] * (5 - coarse.ndim), slice(None))
        coarse, fine = coarse[index], fine[index]
        step = _BLOCK * max(1, _COARSE_VALUES_PER_CALL // (_BLOCK * coarse[..., 0].size))
        for start in range(first, last, step):
            stop = min(start + step, last)
            window = coarse[..., start - self.reach[0] : stop + self.reach[1]]
            self.kernel.add(window, fine[..., start:stop], thread_count())
