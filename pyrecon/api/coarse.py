"""The coarse data as the upscaling methods need it: with its gaps filled, and its solid on both grids."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyrecon.api import solids, summaries
from pyrecon.api.intake import make_problem
from pyrecon.api.layout import Layout
from pyrecon.api.repair import repair
from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.problem import Grid, Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import extend_into_solid

_LARGEST = 1e100


@dataclass(frozen=True)
class Coarse:
    series: Series
    grid: Grid
    values: np.ndarray  # with no NaN: the solid holds copies of the nearest fluid
    solid: np.ndarray
    fine_solid: np.ndarray
    solid_note: str
    gaps: np.ndarray | None = None  # if there were any
    gap_std: Callable[[], np.ndarray | None] = lambda: None

    @property
    def gap_count(self) -> int:
        return 0 if self.gaps is None else int(np.count_nonzero(self.gaps))

    def measured(self) -> np.ndarray:
        return np.broadcast_to(~self.solid if self.gaps is None else ~(self.solid | self.gaps), self.values.shape)


def read_solid(series: Series, fine: Series, lattice: Lattice, solid: Any) -> np.ndarray | bool | None:
    """`solid=` as a mask on the fine grid, whichever grid it came on."""
    solid = series.own_solid() if solid is None else solid
    if solid is None or isinstance(solid, bool):
        return solid
    try:
        return solids.given_mask(fine, solid)
    except InputError as refusal:
        try:
            return lattice.refine_mask(solids.given_mask(series, solid))
        except InputError:
            raise refusal from None


def take_coarse(
    series: Series,
    grid: Grid,
    lattice: Lattice,
    fine_solid: np.ndarray | bool | None,
    fill_linearly: bool,
    seed: int = 0,
    report: Callable[[Progress], None] = lambda progress: None,
    coarse_solid: np.ndarray | None = None,
) -> Coarse:
    """A `fine_solid` that is no mask is inferred, or absent if False. `coarse_solid` adds to a mask."""
    if not any(isinstance(mask, np.ndarray) and mask.any() for mask in (fine_solid, coarse_solid)):
        # Complete data needs no survey, which would cost more than the splines.
        values, none = series.working_copy(), np.zeros((1,) * len(series.shape), bool)
        if float(values.min()) > -_LARGEST and float(values.max()) < _LARGEST:
            return Coarse(series, grid, values, none, none, "no solid points")
        del values
    inner = Series(Layout(series.layout.inner), series.components)
    inner.names = series.names
    if isinstance(fine_solid, np.ndarray):
        solid = lattice.coarsen_mask(fine_solid) | (False if coarse_solid is None else coarse_solid)
        problem, _ = make_problem(inner, grid, solids.as_argument(solid, series.shape), seed, report)
        problem = replace(problem, solid=solid)
        note = f"{summaries.solid_points(int(fine_solid.any(axis=(0, -1)).sum()))}, as given"
    else:
        problem, note = make_problem(inner, grid, fine_solid, seed, report)
        fine_solid, note = lattice.refine_mask(problem.solid), note.replace("solid point", "coarse solid point")

    repaired, gaps = None, problem.gaps() if problem.gap_counts.any() else None
    if gaps is not None and fill_linearly:
        interpolate(problem.values, problem.solid, grid)
    elif gaps is not None:
        letters = inner.layout.letters
        repaired = repair(
            problem.values,
            axes=letters,
            coords=grid.axes,
            periodic=[letter for letter, wraps in zip(letters[1:], grid.periodic, strict=True) if wraps],
            solid=solids.as_argument(problem.solid, series.shape),
            seed=seed,
            progress=False,
            callback=report,
        )
        problem.values[...] = repaired.data
    extend_into_solid(problem.values, problem.solid, grid)
    return Coarse(
        series, grid, problem.values, problem.solid, fine_solid, note, gaps, lambda: repaired.std if repaired else None
    )
