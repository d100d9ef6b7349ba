"""What `Basis.repair` returns."""

from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.result import Result
from pyrecon.api.series import Series
from pyrecon.kernels.copying import copy_into
from pyrecon.kernels.gappy_pod import GappyPod, Modes


class BasisResult(Result):
    """Repairs `series`. `misfit` and `surprise` have one entry per snapshot, NaN where nothing was measured."""

    method, converged, history = "basis", True, np.empty(0)

    def __init__(self, series: Series, solid: np.ndarray | None, modes: Modes, pod: GappyPod) -> None:
        self._series, self._modes, self._pod = series, modes, pod
        # Each snapshot is contiguous here, as the kernel needs it.
        self._given_solid = None if solid is None else np.moveaxis(solid, -1, 0)
        self._values = np.empty((series.shape[-1], *series.shape[:-1]), series.dtype)
        values = _time_last(self._values)
        for target, component in zip(values, series.components, strict=True):
            known = np.ma.filled(component.astype(series.dtype), np.nan) if np.ma.is_masked(component) else component
            # For one snapshot, dividing the work would take longer than the copy.
            (copy_into if len(self._values) > 1 else np.copyto)(target, np.asarray(known))
        self._missing = np.isnan(self._values)
        self._reports = pod.repair(self._values, self._given_solid)
        self.data = series.wrap(values)
        self.axes = series.layout.letters
        self.rank = len(modes.variances)
        self.blend: dict[str, float] = {}
        self.settings = {"method": self.method, "rank": self.rank}
        self.misfit, self.surprise = self._reports.misfit, self._reports.surprise

    @cached_property
    def filled(self) -> Any:
        return self._series.wrap_extra(_time_last(self._missing & ~self._inside))

    @cached_property
    def solid(self) -> Any:
        return self._series.wrap_extra(_time_last(np.broadcast_to(self._inside, self._values.shape)))

    @cached_property
    def outliers(self) -> Any:
        """A basis replaces no measured value."""
        return self._series.wrap_extra(np.broadcast_to(False, self._series.shape))

    @cached_property
    def denoised(self) -> Any:
        return self._series.wrap(_time_last(self._again("denoised")))

    @cached_property
    def std(self) -> Any:
        return self._series.wrap_extra(_time_last(self._deviations))

    @cached_property
    def expected_error(self) -> np.ndarray:
        """The RMS of `std` over the filled values of each component."""
        gaps, others = self._missing & ~self._inside, (0, *range(2, self._values.ndim))
        squares = np.square(self._deviations, dtype=float).sum(axis=others, where=gaps)
        return np.sqrt(squares / np.maximum(gaps.sum(axis=others), 1))

    def summary(self) -> dict[str, Any]:
        filled, measured = int(self._reports.filled.sum()), int(self._reports.measured.sum())
        points = int(self._inside.any(axis=(0, 1)).sum())
        return {
            "method": self.method,
            "axes": self.axes,
            "shape": self._series.layout.outward_list(self._series.shape, 1),
            "filled": filled,
            "filled_share": filled / max(filled + measured, 1),
            "solid": f"{summaries.solid_points(points)}, as in the basis"
            + " and as given" * (self._given_solid is not None),
            "rank": self.rank,
            "converged": self.converged,
            "iterations": self.iterations,
            "misfit": float(np.nanmean(self.misfit)) if measured else None,
            "surprise": float(np.nanmax(self.surprise)) if measured else None,
        }

    def __str__(self) -> str:
        facts = self.summary()
        lines = [summaries.filled(facts, f"a basis of {self.rank} modes"), facts["solid"]]
        if facts["misfit"] is not None:
            lines.append(
                f"The basis misses {facts['misfit']:.1%} of the measured fluctuations; the worst snapshot's residual "
                f"is {facts['surprise']:.3g} times that of validation"
            )
        return summaries.paragraph(*lines)

    @cached_property
    def _inside(self) -> np.ndarray:
        own = np.isnan(self._modes.mean)[None]
        return own if self._given_solid is None else own | self._given_solid

    @cached_property
    def _deviations(self) -> np.ndarray:
        return self._again("std")

    def _again(self, member: str) -> np.ndarray:
        """Repeat the repair for one of its large outputs."""
        output = np.empty_like(self._values)
        self._pod.repair(np.where(self._missing, np.nan, self._values), self._given_solid, **{member: output})
        return output


def _time_last(snapshots: np.ndarray) -> np.ndarray:
    return snapshots.transpose(*range(1, snapshots.ndim), 0)
