"""What `upscale` and a trained model return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.coarse import Coarse
from pyrecon.api.refinement import sides
from pyrecon.api.result import Result
from pyrecon.api.series import Series
from pyrecon.kernels.cell_means import keep_means
from pyrecon.methods.problem import Fit
from pyrecon.upscaling.bounds import clip
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline


@dataclass(frozen=True)
class Outcome:
    """What a method made of the coarse data."""

    method: str
    values: np.ndarray
    variance: Callable[[], np.ndarray]  # of the error; it broadcasts against `values`
    note: str = ""
    fit: Fit | None = None  # of the gappy loop
    keeps_coarse: bool = True  # coarse points are to keep their values, and coarse cells their means
    exact: bool = False  # they do so already


class Upscaled(Result):
    def __init__(
        self,
        coarse: Coarse,
        fine: Series,
        lattice: Lattice,
        outcome: Outcome,
        bounds: np.ndarray,
        find_coords: Callable[[], dict[str, np.ndarray]],
        settings: dict[str, Any],
    ) -> None:
        self._coarse, self._fine, self._lattice, self._outcome, self._bounds = coarse, fine, lattice, outcome, bounds
        self._values = self._constrained(outcome.values)
        fit = outcome.fit
        self.data = fine.wrap(self._values)
        self.axes = fine.layout.letters
        self._find_coords = find_coords
        self.settings = settings
        self.method = outcome.method
        rank = fit.rank if fit else None
        self.rank = fine.layout.outward_list(rank, 1) if isinstance(rank, tuple) else rank
        self.converged = fit is None or fit.converged
        self.history = np.array(fit.history if fit else [])

    def _constrained(self, values: np.ndarray) -> np.ndarray:
        coarse, lattice, solid = self._coarse, self._lattice, self._coarse.fine_solid
        has_solid = solid.any()
        disturbed = not self._outcome.exact or has_solid or np.isfinite(self._bounds).any()
        if lattice.cells and lattice.is_whole and self._outcome.keeps_coarse and disturbed:
            given = (..., slice(None, None, lattice.factors[-1]))
            keep_means(values[given], coarse.values, solid[given], self._bounds)
        clip(values, self._bounds)
        if has_solid:
            for field, inside in zip(values, np.broadcast_to(solid, (len(values), *solid.shape[1:])), strict=True):
                field[inside[..., 0] if inside.shape[-1] == 1 else inside] = np.nan
        if disturbed:
            self._restore_given(values)
        return values

    @cached_property
    def _shared(self) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The index, into the coarse and into the fine values, of those that stay."""
        nothing = (slice(0),) * self._outcome.values.ndim
        return self._lattice.shared() if self._outcome.keeps_coarse else (nothing, nothing)

    def _restore_given(self, values: np.ndarray) -> None:
        """Measured values and the solid come back as they came."""
        in_coarse, in_fine = self._shared
        parts = zip(values[in_fine], self._coarse.series.components, self._new_at_coarse_points(), strict=False)
        for target, component, is_new in parts:
            given = np.ma.filled(component[in_coarse[1:]].astype(values.dtype, copy=False), np.nan)
            np.copyto(target, given, where=~is_new if is_new.any() else True)

    def _new_at_coarse_points(self) -> np.ndarray:
        """Gaps, and fluid that a model's coarse grid takes for solid."""
        in_coarse, in_fine = self._shared
        return ~(self._coarse.measured()[in_coarse] | self._solid()[in_fine])

    def _solid(self) -> np.ndarray:
        return np.broadcast_to(self._coarse.fine_solid, self._outcome.values.shape)

    def _filled(self) -> np.ndarray:
        filled = ~self._solid()
        filled[self._shared[1]] = self._new_at_coarse_points()
        return filled

    @cached_property
    def coords(self) -> dict[str, np.ndarray]:
        """The fine coordinates by axis letter."""
        return self._find_coords()

    @cached_property
    def filled(self) -> Any:
        return self._fine.wrap_extra(self._filled())

    @cached_property
    def solid(self) -> Any:
        return self._fine.wrap_extra(self._solid())

    @cached_property
    def denoised(self) -> Any:
        """The model's value everywhere in the fluid. It differs from `data` only for svd and hosvd."""
        model = self._outcome.fit.denoise() if self._outcome.fit else self._values.copy()
        clip(model, self._bounds)
        np.copyto(model, self._values, where=self._coarse.fine_solid)
        return self._fine.wrap(model)

    @cached_property
    def _std(self) -> np.ndarray:
        std = np.empty_like(self._values)
        np.sqrt(self._outcome.variance(), out=std, casting="same_kind")
        if (at_gaps := self._coarse.gap_std()) is not None:
            spread = spline(np.nan_to_num(at_gaps), self._lattice, self._coarse.grid, cubic=False)
            np.hypot(std, spread, out=std)
        std *= self._filled()
        np.copyto(std, np.nan, where=self._coarse.fine_solid)
        return std

    @cached_property
    def std(self) -> Any:
        return self._fine.wrap_extra(self._std)

    @cached_property
    def expected_error(self) -> np.ndarray:
        squares = [np.nansum(np.square(std, dtype=float)) for std in self._std]
        return np.sqrt(np.divide(squares, [max(1, int(np.count_nonzero(new))) for new in self._filled()]))

    def summary(self) -> dict[str, Any]:
        layout = self._fine.layout
        filled = int(np.count_nonzero(self._filled()))
        return {
            "method": self.method,
            "axes": self.axes,
            "coarse_shape": layout.outward_list(self._coarse.values.shape, 1),
            "shape": layout.outward_list(self._values.shape, 1),
            "filled": filled,
            "filled_share": filled / max(1, self._values.size - int(np.count_nonzero(self._solid()))),
            "coarse_gaps": self._coarse.gap_count,
            "solid": self._coarse.solid_note,
            "note": self._outcome.note,
            "rank": self.rank,
            "converged": self.converged,
            "iterations": self.iterations,
        }

    def __str__(self) -> str:
        lattice, gaps = self._lattice, self._coarse.gap_count
        coarse, fine = (
            f"{sides(self._fine, n)} points and {n[-1]:,} snapshot{'s' * (n[-1] > 1)}"
            for n in (lattice.coarse, lattice.fine)
        )
        return summaries.paragraph(
            f"Upscaled {coarse} to {fine} by {self.method}{f' at rank {self.rank}' if self.rank else ''}",
            self._outcome.note,
            self._coarse.solid_note,
            f"{gaps:,} gaps in the coarse data were filled first" if gaps else "",
            summaries.convergence(self.converged, self.iterations),
        )
