"""The rank of gappy SVD or HOSVD, by validation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyrecon.decompositions.sampled import sampled_spectrum
from pyrecon.kernels.masks import Survey
from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.methods.gappy_loop import GappyLoop
from pyrecon.methods.holdout import Whole
from pyrecon.methods.loop_settings import LoopSettings, hosvd_ranks, svd_ranks
from pyrecon.methods.low_rank import repair_low_rank, start_loop
from pyrecon.methods.problem import Fit, Problem, Progress
from pyrecon.methods.starts import start
from pyrecon.methods.trial import Trial
from pyrecon.methods.undetermined import Undetermined

Ranks = tuple[int, ...]

_CAPACITIES = (12, 28, 60, 124, 252)  # with the spare modes, these fill whole vectors
_STEPS = 25
_LEAST_GAIN = 0.01
_FINAL_CHANGE = 0.01  # of the validated error
_PATIENCE = 2
_MOST_STEPS_DOWN, _CLEARLY_WORSE = 4, 1.2
_MOST_TRIED = 24  # about, for the progress bar


@dataclass(frozen=True)
class Found:
    """The best stage of a search."""

    ranks: Ranks
    estimates: np.ndarray  # at the trial's index
    error: float
    fill: np.ndarray
    survey: Survey  # with the holdout hidden

    def finish(self, problem: Problem, method: str, settings: LoopSettings) -> Fit:
        """Go on from the best fill, with the holdout revealed. `problem` holds the values for what stays undetermined.

        Starting afresh, or running to a tight tolerance, would give another fill than the one that was validated.
        """
        undetermined = Undetermined(replace(problem, survey=self.survey), self.ranks)
        undetermined.remember()
        np.copyto(problem.values, self.fill, where=problem.survey.missing())
        undetermined.restore(problem.values)
        if settings.tol is None and settings.criterion == "relative":
            settings = replace(settings, tol=max(_FINAL_CHANGE * self.error, 1e-300))
        return repair_low_rank(problem, method, self.ranks, replace(settings, init="linear", grow=False))


def repair_at_best_rank(
    problem: Problem, method: str, settings: LoopSettings, holdout: np.ndarray | float | None
) -> Fit:
    # Whole snapshots, and under svd dead sensors, stay interpolated at any rank, and say nothing about it.
    missing = problem.survey.missing()
    whole = Whole(missing)
    trial = Trial(problem, missing & ~(problem.solid | whole.snapshots) & ~(whole.sensors & (method == "svd")), holdout)
    undetermined = Undetermined(trial.problem, svd_ranks(missing.shape, 1))
    start_loop(trial.problem, settings.init, undetermined)
    undetermined.restore(problem.values)
    found = _search_axes(trial, method)
    np.copyto(trial.reveal(problem.values), np.nan, where=missing)
    start(problem, "linear")
    return found.finish(problem, method, settings)


def _search_axes(trial: Trial, method: str) -> Found:
    problem = trial.problem
    shape = problem.values.shape
    if method == "svd":
        return search(trial, partial(svd_ranks, shape), 1, shape[-1])
    *spatial, temporal = (sampled_spectrum(problem.values, axis) for axis in range(1, len(shape)))

    def ranks_at(level: int) -> Ranks:
        """Every axis keeps the modes that are about as strong as the weakest temporal one. Components all stay."""
        ranks = [max(int((shares >= temporal[level - 1] / 2).sum()), 1) for shares in spatial]
        return hosvd_ranks(shape, (shape[0], *ranks, level))

    return search(trial, ranks_at, 1, len(temporal))


@one_blas_thread()
def search(trial: Trial, ranks_at: Callable[[int], Ranks], first: int, last: int) -> Found:
    """Try temporal ranks from `first` to `last`. It starts from the fill in `trial.problem`, and overwrites it."""
    last = svd_ranks(trial.problem.values.shape, min(last, _CAPACITIES[-1]))[-1]
    judge = _Judge(trial, ranks_at, last)
    level, failures = min(first, last), 0
    while failures < _PATIENCE + (level < 8):
        failures = 0 if judge.improves(level, 1 - _LEAST_GAIN) else failures + 1
        if level == last:
            break
        level = min(level + max(1 + (level > 3), level // 4), last)
    # The steps up were coarse, and a mode too many can hold on to a snapshot's errors for good.
    # Dropping below the best rank frees it, and the way back up is taken in fine steps.
    level, step = judge.best, max(1, judge.best // 12)
    for _ in range(min(_MOST_STEPS_DOWN, (level - 1) // step)):
        level -= step
        judge.improves(level, 1)
        if judge.latest > _CLEARLY_WORSE * judge.least:
            break
    while level <= judge.best and level + step <= last:
        level += step
        judge.improves(level, 1 - _LEAST_GAIN)
    return Found(ranks_at(judge.best), judge.estimates, judge.least, judge.fill, trial.problem.survey)


class _Judge:
    """Runs the loop at one rank after another, each from the last one's fill, and keeps the best."""

    def __init__(self, trial: Trial, ranks_at: Callable[[int], Ranks], last: int) -> None:
        self._trial, self._ranks_at, self._last = trial, ranks_at, last
        self.fill = trial.problem.values.copy()
        self._interpolated = self.estimates = trial.problem.values[trial.index]
        self.best, self.least, self._capacity, self._tried = 1, math.inf, 0, 0

    def improves(self, level: int, factor: float) -> bool:
        trial, ranks = self._trial, self._ranks_at(level)
        undetermined = Undetermined(trial.problem, ranks)
        if level > self._capacity:
            self._capacity = min(next(limit for limit in _CAPACITIES if limit >= level), self._last)
            undetermined.silence()
            self._loop = GappyLoop(trial.problem, self._ranks_at(self._capacity), undetermined.counted_points())
        kept = undetermined.covers(trial.index)
        score = math.inf
        for step in range(_STEPS):
            self._loop.step(ranks)
            estimates = np.where(kept, self._interpolated, self._loop.values_at(trial.index))
            score, before = trial.score(estimates), score
            if step > 1 and score > (1 - _LEAST_GAIN / 2) * before:
                break
        self._loop.write_back()
        self._tried += 1
        trial.problem.report(Progress("rank", self._tried, max(self._tried, _MOST_TRIED)))
        self.latest = score
        better = score < factor * self.least
        if better:
            self.best, self.least, self.estimates = level, score, estimates
            np.copyto(self.fill, trial.problem.values)
        return better
