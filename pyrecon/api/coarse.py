"""The coarse data as the upscaling methods need it: with its gaps filled, and its solid on both grids."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrecon.api import solids
from pyrecon.api.intake import make_problem
from pyrecon.api.layout import Layout
from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.problem import Grid, Problem, Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import extend_into_solid


@dataclass(frozen=True)
class Coarse:
    series: Series
    problem: Problem  # its values have no NaN: the solid holds copies of the nearest fluid
    fine_solid: np.ndarray
    solid_note: str
    gap_std: Callable[[], np.ndarray | None]  # of the filled values

    @property
    def values(self) -> np.ndarray:
        return self.problem.values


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
    inner = Series(Layout(series.layout.inner), series.components)
    inner.names = series.names
    if isinstance(fine_solid, np.ndarray):
        solid = lattice.coarsen_mask(fine_solid) | (False if coarse_solid is None else coarse_solid)
        problem, _ = make_problem(inner, grid, _as_argument(solid, series.shape), seed, report)
        problem = Problem(problem.values, solid, grid, problem.survey, seed, report)
        note = f"{int(fine_solid.any(axis=(0, -1)).sum()) or 'no'} solid points, as given"
    else:
        problem, note = make_problem(inner, grid, fine_solid, seed, report)
        fine_solid, note = lattice.refine_mask(problem.solid), note.replace("solid points", "coarse solid points")

    repaired = None
    if problem.gap_counts.any() and fill_linearly:
        interpolate(problem.values, problem.solid, grid)
    elif problem.gap_counts.any():
        from pyrecon.api.repair import repair

        letters = inner.layout.letters
        repaired = repair(
            problem.values,
            axes=letters,
            coords=grid.axes,
            periodic=[letter for letter, wraps in zip(letters[1:], grid.periodic, strict=True) if wraps],
            solid=_as_argument(problem.solid, series.shape),
            seed=seed,
            progress=False,
            callback=report,
        )
        problem.values[...] = repaired.data
    extend_into_solid(problem.values, problem.solid, grid)
    return Coarse(series, problem, fine_solid, note, lambda: getattr(repaired, "std", None))


def _as_argument(solid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """In a shape that can be read in one way only."""
    return solid[0, ..., 0] if solid.shape[-1] == 1 and (solid == solid[0]).all() else np.broadcast_to(solid, shape)
