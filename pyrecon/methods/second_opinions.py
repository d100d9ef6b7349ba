"""Methods that `auto` tries beside its main one. Each is judged on the trial, and run again only if it is kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyrecon.decompositions.sampled import sampled_spectrum
from pyrecon.kernels.masks import survey
from pyrecon.methods import holdout
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.loop_settings import LoopSettings, svd_ranks
from pyrecon.methods.problem import Problem
from pyrecon.methods.trial import Trial
from pyrecon.methods.undetermined import Undetermined

_HOPE = 1.6  # low rank is tried if its forecast error is below this many times the main method's
_MOST_MODES = 124
_FINAL_STEPS, _FINAL_CHANGE = 60, 0.01  # the change is relative to the trial's error


@dataclass(frozen=True)
class Opinion:
    name: str
    estimates: np.ndarray  # at the trial's index
    finish: Callable[[Problem, np.ndarray], np.ndarray]  # from the main method's final fill and the missing values
    rank: int | None = None


def linear(trial: Trial) -> Opinion:
    """Call this first: it leaves the start for the main method in `trial.problem`."""

    def finish(problem: Problem, missing: np.ndarray) -> np.ndarray:
        values = np.where(missing, np.nan, problem.values)
        interpolate(values, problem.solid, problem.grid)
        return values

    problem = trial.problem
    interpolate(problem.values, problem.solid, problem.grid)
    return Opinion("linear", problem.values[trial.index], finish)


def kriging(trial: Trial) -> Opinion:
    from pyrecon.methods.kriging import polish

    estimates = polish(trial.problem.values, trial.missing)[trial.index]
    return Opinion("kriging", estimates, lambda problem, missing: polish(problem.values, missing))


def low_rank(trial: Trial) -> Opinion | None:
    """Gappy SVD, unless the spectrum or the kind of gaps shows that it cannot compete."""
    if trial.weights[trial.kinds == holdout.SCATTERED].sum() < 0.1 or trial.missing.shape[-1] < 4:
        return None
    column = (-1, *[1] * (trial.missing.ndim - 1))
    levels, units = (part.astype(trial.problem.values.dtype) for part in (trial.problem.survey.levels(), trial.units))

    def standardised(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - levels.reshape(column)) / units.reshape(column), copy=False)

    values = standardised(trial.problem.values)
    error = trial.score(trial.problem.values[trial.index])
    forecast = _forecast(values, 1 - np.count_nonzero(trial.missing) / values.size)
    if not forecast.min() < _HOPE * error:
        return None

    from pyrecon.methods.low_rank import repair_low_rank
    from pyrecon.methods.rank_search import search

    # Lower ranks would only spoil the good start.
    first = 1 + int(np.argmax(forecast < 1.25 * max(error, forecast.min())))
    scaled = trial.rescaled(_as_problem(trial.problem, values, trial.missing), levels)
    best_fill = values.copy()
    ranks, estimates = search(scaled, partial(svd_ranks, values.shape), first, _MOST_MODES, best_fill)

    def finish(problem: Problem, missing: np.ndarray) -> np.ndarray:
        values = standardised(problem.values)
        revealed = _as_problem(problem, values, missing)
        undetermined = Undetermined(revealed, ranks)
        undetermined.remember()
        np.copyto(values, best_fill, where=missing)
        undetermined.restore(values)
        repair_low_rank(revealed, "svd", ranks, LoopSettings(tol=tolerance, max_iter=_FINAL_STEPS, grow=False))
        return values * units.reshape(column) + levels.reshape(column)

    tolerance = _FINAL_CHANGE * scaled.score(estimates)
    return Opinion("svd", estimates * units[trial.index[0]] + levels[trial.index[0]], finish, ranks[-1])


def _forecast(values: np.ndarray, measured: float) -> np.ndarray:
    """The error of each rank from 1 up: what it leaves unexplained, inflated by the unknowns that it must fit."""
    shares = sampled_spectrum(values, -1)
    ranks = np.arange(1, max(2, min(int(0.7 * measured * len(shares)), _MOST_MODES)))
    left = np.append(np.cumsum(shares[::-1])[::-1], 0)[ranks] * np.mean(np.square(values[..., ::3]), dtype=float)
    return np.sqrt(left / np.maximum((1 - ranks / len(shares)) * (1 - ranks / len(shares) / measured), 0.01))


def _as_problem(problem: Problem, values: np.ndarray, missing: np.ndarray) -> Problem:
    return replace(problem, values=values, survey=survey(np.where(missing, np.nan, values)))
