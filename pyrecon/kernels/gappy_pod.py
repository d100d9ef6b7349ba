"""A fitted basis, and its application by the code of libpyrecon."""

from dataclasses import dataclass
from typing import NamedTuple

import _pyrecon
import numpy as np

from pyrecon.errors import InputError
from pyrecon.kernels.runtime import thread_count

MAX_RANK = _pyrecon.MAX_BASIS_RANK
_VALUES_PER_THREAD = 1 << 18  # of the modes: with fewer, waking a thread takes longer than its share of the work
_VALUES_PER_CALL = 1 << 27  # Ctrl-C is heard between calls


@dataclass(frozen=True)
class Modes:
    """snapshot = mean + Σ coefficient · mode + residual. docs/model-format.md describes each array."""

    mean: np.ndarray  # (component, *space), NaN in solids
    modes: np.ndarray  # (rank, component, *space)
    variances: np.ndarray  # of the coefficients
    noise: np.ndarray  # the residual's RMS, per component
    residual: np.ndarray  # and per value
    coupling: float  # neighbours in a patch that count as one measurement
    offsets: np.ndarray  # (neighbour, 3): the points whose residual is carried into a gap
    correlations: np.ndarray  # of the residual, per component, among those and the gap


class Reports(NamedTuple):
    """One entry per snapshot."""

    measured: np.ndarray
    filled: np.ndarray
    misfit: np.ndarray
    surprise: np.ndarray
    reused: np.ndarray


class GappyPod:
    """Threads may share one. Each keeps the factorisation of its last mask for the next call."""

    def __init__(self, modes: Modes, vector_bytes: int = _pyrecon.WIDEST_VECTORS) -> None:
        self._flat = (len(modes.mean), modes.mean[0].size)
        shape = (*modes.mean.shape, 1, 1)[:4]
        self._basis = _pyrecon.Basis(
            np.ascontiguousarray(modes.modes).reshape(-1, *shape),
            modes.variances,
            modes.noise,
            modes.mean.reshape(shape),
            modes.residual.reshape(shape),
            modes.coupling,
            modes.offsets,
            modes.correlations,
        )
        self._size, self._vector_bytes = modes.modes.size, vector_bytes
        self._idle_plans: list[_pyrecon.BasisPlan] = []
        self._modes = modes

    def __reduce__(self) -> tuple[type, tuple[Modes]]:
        """For the workers of a cluster, whose processors may differ."""
        return GappyPod, (self._modes,)

    def repair(
        self,
        snapshots: np.ndarray,
        solid: np.ndarray | None = None,
        std: np.ndarray | None = None,
        denoised: np.ndarray | None = None,
    ) -> Reports:
        """Fill the NaN in place. Arrays are C-contiguous (time, component, *space); `solid` broadcasts."""
        if solid is not None:
            solid = np.ascontiguousarray(solid).reshape(*solid.shape[:2], -1)
            solid = np.broadcast_to(solid, (len(snapshots), *self._flat))
        arrays = [None if array is None else array.reshape(-1, *self._flat) for array in (snapshots, std, denoised)]
        arrays.insert(1, solid)
        step = max(1, _VALUES_PER_CALL // self._size)
        plan = self._take_plan()
        try:
            rows = [
                plan.repair(*(None if array is None else array[start : start + step] for array in arrays))
                for start in range(0, len(snapshots), step)
            ]
        except _pyrecon.Failure as failure:
            raise InputError(str(failure)) from None
        finally:
            self._idle_plans.append(plan)
        return Reports(*np.concatenate(rows).T)

    def _take_plan(self) -> _pyrecon.BasisPlan:
        try:
            return self._idle_plans.pop()
        except IndexError:
            threads = min(thread_count(), max(1, self._size // _VALUES_PER_THREAD))
            return _pyrecon.BasisPlan(self._basis, threads, self._vector_bytes)
