"""The paper's superresolution: the repair loop on a lattice of gaps."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyrecon.kernels.masks import survey
from pyrecon.methods.loop_settings import LoopSettings, hosvd_ranks, svd_ranks
from pyrecon.methods.low_rank import repair_low_rank
from pyrecon.methods.problem import Fit, Grid, Problem, Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_TRIAL_RANKS = (2, 5, 10, 20, 40, 80)
_TRIAL_STEPS = 10


def upscale_low_rank(
    values: np.ndarray,
    measured: np.ndarray,
    solid: np.ndarray,
    lattice: Lattice,
    grid: Grid,
    method: str,
    ranks: tuple[int, ...],
    settings: LoopSettings,
    seed: int,
    report: Callable[[Progress], None] = lambda progress: None,
) -> tuple[np.ndarray, Fit]:
    """`values` has no NaN, and `measured` marks those of them that hold. `solid` is on the fine grid."""
    in_coarse, in_fine = lattice.shared()
    fine = np.full((len(values), *lattice.fine), np.nan, values.dtype)
    fine[in_fine] = np.where(measured, values, np.nan)[in_coarse]
    found = survey(fine)
    del fine
    start = spline(values, lattice, grid, settings.init == "cubic")
    problem = Problem(start, solid, replace(lattice, coarse=lattice.fine).in_steps(), found, seed, report)
    # Whatever a low rank removes between the samples cannot come back, so the rank does not grow from below.
    loop = replace(settings, init="zeros", lattice=True, grow=False, accelerate=False)
    return start, repair_low_rank(problem, method, ranks, loop)


def validated_ranks(
    values: np.ndarray,
    measured: np.ndarray,
    lattice: Lattice,
    grid: Grid,
    method: str,
    settings: LoopSettings,
    seed: int,
) -> tuple[int, ...]:
    """The rank that best restores the coarse data from every second point of its own."""
    steps = tuple(2 if factor > 1 and n > 2 else 1 for factor, n in zip(lattice.factors, lattice.coarse, strict=True))
    coarser = (slice(None), *(slice(None, None, step) for step in steps))
    trial = Lattice.by_factors(values[coarser].shape[1:], steps, (False,) * len(steps), cells=False)
    within = (slice(None), *map(slice, trial.fine))
    trial_grid = Grid(tuple(at[::step] for at, step in zip(grid.axes, steps, strict=True)), trial.periodic)
    no_solid, quick = np.zeros((1,) * values.ndim, bool), replace(settings, max_iter=_TRIAL_STEPS)
    best, least, tried = _TRIAL_RANKS[0], math.inf, None
    for rank in _TRIAL_RANKS:
        ranks = _supported(len(values), trial, method, rank)
        if ranks != tried:
            fine, _ = upscale_low_rank(
                values[coarser], measured[coarser], no_solid, trial, trial_grid, method, ranks, quick, seed
            )
            error, tried = np.square((fine - values[within])[measured[within]], dtype=float).sum(), ranks
        if error > 1.05 * least:
            break
        if error <= least:
            best, least = rank, error
    return _supported(len(values), lattice, method, best)


def _supported(components: int, lattice: Lattice, method: str, rank: int) -> tuple[int, ...]:
    """No more modes along an axis than it has samples."""
    shape = (components, *lattice.fine)
    if method == "svd":
        return svd_ranks(shape, min(rank, lattice.coarse[-1]))
    return hosvd_ranks(shape, (components, *(min(rank, length) for length in lattice.coarse)))
