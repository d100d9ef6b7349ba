"""Runs one method on a problem, with what goes around it: outliers, the choice of rank, and the uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pyrecon.kernels.masks import survey
from pyrecon.methods.auto import AutoSettings, repair_validated
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.loop_settings import LoopSettings
from pyrecon.methods.outliers import Outliers, screen
from pyrecon.methods.problem import Fit, Problem
from pyrecon.methods.uncertainty import Uncertainty

VALIDATED = ("auto", "kriging")


@dataclass(frozen=True)
class Repair:
    """The functions do their work when they are first called."""

    problem: Problem  # filled; replaced outliers count among its gaps
    fit: Fit
    uncertainty: Callable[[], Uncertainty]
    outliers: Callable[[], Outliers]


def run_method(problem: Problem, settings: AutoSettings, ranks: tuple[int, ...] | None, loop: LoopSettings) -> Repair:
    """`ranks` has one entry per axis, or is None for validation."""
    if settings.method in VALIDATED:
        fit, uncertainty, outliers = repair_validated(problem, settings)
        if settings.replace_outliers:
            problem = _without(problem, outliers)
            outliers.replace_in(problem.values)
        again = partial(Uncertainty.by_repeating, problem, _interpolate, settings.holdout)
        return Repair(problem, fit, (lambda: uncertainty) if uncertainty else cache(again), lambda: outliers)

    find_outliers = cache(lambda: screen(problem))
    if settings.replace_outliers:
        found = repair_validated(problem.emptied(), replace(settings, method="auto"))[2]
        problem, find_outliers = _without(problem, found), cache(lambda: found)
    fill: Callable[[Problem], Fit] = _interpolate
    if settings.method != "linear":
        # JAX takes a second to import, which the other methods can do without.
        from pyrecon.methods.low_rank import repair_low_rank
        from pyrecon.methods.rank_search import repair_at_best_rank

        if ranks:
            fill = partial(repair_low_rank, method=settings.method, ranks=ranks, settings=loop)
        else:
            fill = partial(repair_at_best_rank, method=settings.method, settings=loop, holdout=settings.holdout)
    uncertainty_of = cache(partial(Uncertainty.by_repeating, problem, fill, settings.holdout))
    return Repair(problem, fill(problem), uncertainty_of, find_outliers)


def _interpolate(problem: Problem) -> Fit:
    interpolate(problem.values, problem.solid, problem.grid)
    return Fit("linear", problem.values.copy)


def _without(problem: Problem, outliers: Outliers) -> Problem:
    """The problem with NaN at the outliers, which now count as gaps."""
    if not outliers.count:
        return problem
    problem.values[outliers.mask(problem.values.shape)] = np.nan
    return replace(problem, survey=survey(problem.emptied().values))
