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
_HARMLESS = 0.3  # of the start's error
_ROUNDING = 1e-13  # of a sampled spectrum
_PATIENCE = 2
_MOST_STEPS_DOWN, _CLEARLY_WORSE = 4, 1.2
_MOST_TRIED = 24  # about, for the progress bar


@dataclass(frozen=True)
class Found:
    """The best stage of a search."""

    ranks: Ranks
    estimates: np.ndarray  # at the trial's index
    error: float
    change: float  # of the hidden values in the last step, in the units of `error`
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
            settings = replace(settings, tol=max(_FINAL_CHANGE * self.error, self.change, 1e-300))
        return repair_low_rank(problem, method, self.ranks, replace(settings, init="linear", grow=False))


def repair_at_best_rank(
    problem: Problem, method: str, settings: LoopSettings, holdout: np.ndarray | float | None
) -> Fit:
    # Whole snapshots, and under svd dead sensors, stay interpolated at any rank, and say nothing about it.
    missing = problem.survey.missing()
    whole = Whole(missing)
    trial = Trial(problem, missing & ~(problem.solid | whole.snapshots) & ~(whole.sensors & (method == "svd")), holdout)
    ranks_at = partial(svd_ranks, missing.shape) if method == "svd" else partial(_balanced_ranks, problem.values)
    start_error = _start_afresh(trial, settings.init)
    found = search(trial, ranks_at, 1, missing.shape[-1])
    # The low ranks wash out the start's worst errors, but also all that is good in it.
    if found.error > start_error:
        _start_afresh(trial, settings.init)
        second = search(trial, ranks_at, _lowest_harmless_rank(trial), missing.shape[-1])
        found = min(found, second, key=lambda one: one.error)
    np.copyto(trial.reveal(problem.values), np.nan, where=missing)
    start(problem, "linear")
    return found.finish(problem, method, settings)


def _start_afresh(trial: Trial, init: str) -> float:
    """Returns the start's error."""
    values = trial.problem.values
    np.copyto(values, np.nan, where=trial.missing)
    undetermined = Undetermined(trial.problem, svd_ranks(values.shape, 1))
    start_loop(trial.problem, init, undetermined)
    return trial.score(undetermined.restore(values)[trial.index])


def _lowest_harmless_rank(trial: Trial) -> int:
    """What it leaves of the start unexplained is small beside the start's own error."""
    problem = trial.problem
    square = trial.weights @ ((problem.values[trial.index] - trial.truth) / (problem.survey.magnitude() or 1)) ** 2
    unexplained = np.cumsum(sampled_spectrum(problem.values, -1)[::-1])
    return max(int(np.count_nonzero(unexplained > _HARMLESS**2 * square + _ROUNDING)), 1)


def _balanced_ranks(values: np.ndarray, level: int) -> Ranks:
    """Every space axis keeps the modes that are about as strong as the weakest temporal one. Components all stay.

    `values` is the latest fill: the start's errors would swamp the weak temporal modes, and keep the other ranks low.
    """
    *spatial, temporal = (sampled_spectrum(values, axis) for axis in range(1, values.ndim))
    weakest = temporal[min(level, len(temporal)) - 1]
    ranks = [max(int(np.count_nonzero(shares >= weakest / 2)), 1) for shares in spatial]
    return hosvd_ranks(values.shape, (len(values), *ranks, level))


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
        if judge.latest > _CLEARLY_WORSE * judge.found.error:
            break
    while level <= judge.best and level + step <= last:
        level += step
        judge.improves(level, 1 - _LEAST_GAIN)
    return judge.found


class _Judge:
    """Runs the loop at one rank after another, each from the last one's fill, and keeps the best."""

    def __init__(self, trial: Trial, ranks_at: Callable[[int], Ranks], last: int) -> None:
        self._trial, self._ranks_at, self._last = trial, ranks_at, last
        values = trial.problem.values
        self._interpolated = values[trial.index]
        self.found = Found((1,) * values.ndim, self._interpolated, math.inf, 0.0, values.copy(), trial.problem.survey)
        self.latest, self._tried = math.inf, 0
        self._loop: GappyLoop | None = None

    @property
    def best(self) -> int:
        return self.found.ranks[-1]

    def improves(self, level: int, factor: float) -> bool:
        trial, ranks = self._trial, self._ranks_at(level)
        undetermined = Undetermined(trial.problem, ranks)
        if not (self._loop and self._loop.allows(ranks)):
            self._loop = None  # frees its memory first
            undetermined.silence()
            self._loop = GappyLoop(trial.problem, ranks, self._capacity(ranks), undetermined.counted_points())
        kept = undetermined.covers(trial.index)
        score, estimates = math.inf, self._loop.values_at(trial.index)
        for step in range(_STEPS):
            self._loop.step(ranks)
            estimates, earlier = np.where(kept, self._interpolated, self._loop.values_at(trial.index)), estimates
            score, before = trial.score(estimates), score
            if step > 1 and score > (1 - _LEAST_GAIN / 2) * before:
                break
        self._loop.write_back()
        self._tried += 1
        trial.problem.report(Progress("rank", self._tried, max(self._tried, _MOST_TRIED)))
        self.latest = score
        better = score < factor * self.found.error
        if better:
            change = trial.score(trial.truth + estimates - earlier)
            self.found = replace(self.found, ranks=ranks, estimates=estimates, error=score, change=change)
            np.copyto(self.found.fill, trial.problem.values)
        return better

    def _capacity(self, ranks: Ranks) -> Ranks:
        """Room to grow in, since each capacity is compiled anew."""
        *space, _ = self._trial.problem.values.shape
        level = next(limit for limit in _CAPACITIES if limit >= ranks[-1])
        wanted = (next((limit for limit in _CAPACITIES if limit >= max(2 * rank, level)), 2 * rank) for rank in ranks)
        return (*map(min, wanted, space), min(level, self._last))
