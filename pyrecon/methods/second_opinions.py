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
from pyrecon.methods.problem import Grid, Problem
from pyrecon.methods.trial import Trial

_HOPE = 1.6  # low rank is tried if its forecast error is below this many times the main method's
_MOST_MODES = 124
_FINAL_STEPS = 60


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
    trial = trial.only(holdout.SCATTERED)
    matrix = _Matrix(trial)
    hidden = matrix.problem(trial.problem.values, trial.missing)
    error = trial.score(trial.problem.values[trial.index])
    forecast = _forecast(hidden.values, hidden.survey.measured_count / hidden.values.size)
    if not forecast.min() < _HOPE * error:
        return None

    from pyrecon.methods.rank_search import search

    # Lower ranks would only spoil the good start.
    first = 1 + int(np.argmax(forecast < 1.25 * max(error, forecast.min())))
    scaled = trial.rescaled(hidden, matrix.index(trial.index), matrix.levels)
    found = search(scaled, partial(svd_ranks, hidden.values.shape), first, _MOST_MODES)

    def finish(problem: Problem, missing: np.ndarray) -> np.ndarray:
        revealed = matrix.problem(problem.values, missing)
        found.finish(revealed, "svd", LoopSettings(max_iter=_FINAL_STEPS))
        return matrix.block(revealed.values)

    components = trial.index[0]
    return Opinion(
        "svd", found.estimates * trial.units[components] + matrix.levels[components], finish, found.ranks[-1]
    )


def _forecast(values: np.ndarray, measured: float) -> np.ndarray:
    """The error of each rank from 1 up: what it leaves unexplained, inflated by the unknowns that it must fit."""
    shares = sampled_spectrum(values, -1)
    ranks = np.arange(1, max(2, min(int(0.7 * measured * len(shares)), _MOST_MODES)))
    left = np.append(np.cumsum(shares[::-1])[::-1], 0)[ranks] * np.mean(np.square(values[..., ::3]), dtype=float)
    return np.sqrt(left / np.maximum((1 - ranks / len(shares)) * (1 - ranks / len(shares) / measured), 0.01))


class _Matrix:
    """A block as a standardised (1, row, column) array, upright: the loop is slow on wide ones."""

    def __init__(self, trial: Trial) -> None:
        self._like = trial.problem
        values = trial.problem.values
        self._shape, self._turned = values.shape, values.shape[-1] ** 2 > values.size
        self.levels = trial.problem.survey.levels().astype(values.dtype)
        column = (-1, *[1] * (values.ndim - 1))
        self._shift, self._scale = self.levels.reshape(column), trial.units.astype(values.dtype).reshape(column)

    def problem(self, values: np.ndarray, missing: np.ndarray) -> Problem:
        standard = np.nan_to_num((values - self._shift) / self._scale, copy=False)
        matrix, free = (self._upright(array) for array in (standard, missing))
        grid = Grid(tuple(np.arange(length, dtype=float) for length in matrix.shape[1:]), (False, False))
        no_solid = np.zeros((1, 1, 1), bool)
        return replace(
            self._like, values=matrix, solid=no_solid, grid=grid, survey=survey(np.where(free, np.nan, matrix))
        )

    def index(self, index: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        place = (np.ravel_multi_index(index[:-1], self._shape[:-1]), index[-1])
        return (np.zeros_like(index[0]), *(place[::-1] if self._turned else place))

    def block(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix[0].T if self._turned else matrix).reshape(self._shape) * self._scale + self._shift

    def _upright(self, block: np.ndarray) -> np.ndarray:
        matrix = block.reshape(-1, self._shape[-1])
        return np.ascontiguousarray(matrix.T if self._turned else matrix)[None]
