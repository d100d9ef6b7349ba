"""The rank of gappy SVD or HOSVD, by validation."""

import math
from collections.abc import Sequence

import numpy as np

from pyrecon.decompositions.sampled import sampled_spectrum
from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.methods.gappy_loop import GappyLoop
from pyrecon.methods.loop_settings import hosvd_ranks, svd_ranks
from pyrecon.methods.problem import Progress
from pyrecon.methods.starts import start
from pyrecon.methods.trial import Trial
from pyrecon.methods.undetermined import Undetermined

Ranks = tuple[int, ...]

_CAPACITIES = (12, 28, 60, 124, 252)  # with the spare modes, these fill whole vectors
_STEPS = 25
_LEAST_GAIN = 0.01
_PATIENCE = 2


def ladder(first: int, last: int) -> list[int]:
    """Ranks in growing steps."""
    ranks = [first]
    while ranks[-1] < min(last, _CAPACITIES[-1]):
        ranks.append(min(ranks[-1] + max(1 + (ranks[-1] > 3), ranks[-1] // 4), last, _CAPACITIES[-1]))
    return ranks


def choose_ranks(trial: Trial, method: str) -> Ranks:
    """Overwrites the gaps of `trial.problem`."""
    problem = trial.problem
    shape = problem.values.shape
    levels = ladder(1, svd_ranks(shape, shape[-1])[-1])
    start(problem, "linear")
    if method == "svd":
        return search(trial, [svd_ranks(shape, level) for level in levels])[0]
    # Every axis keeps the modes that are as strong as the weakest temporal one. Components are all kept.
    *spatial, temporal = (sampled_spectrum(problem.values, axis) for axis in range(1, len(shape)))
    stages = []
    for level in levels[: np.searchsorted(levels, len(temporal), side="right")]:
        ranks = [max(int((shares >= temporal[level - 1] / 2).sum()), 1) for shares in spatial]
        stages.append(hosvd_ranks(shape, (shape[0], *ranks, level)))
    return search(trial, stages)[0]


@one_blas_thread()
def search(trial: Trial, stages: Sequence[Ranks]) -> tuple[Ranks, np.ndarray]:
    """Climb `stages` from the fill in `trial.problem`: (the best ranks, their estimates at the trial's index)."""
    problem = trial.problem
    shape = problem.values.shape
    interpolated = problem.values[trial.index]
    best, least, failures = (stages[0], interpolated), math.inf, 0
    capacity: Ranks = (0,)
    for done, stage in enumerate(stages, start=1):
        undetermined = Undetermined(problem, stage)
        if stage[-1] > capacity[-1]:
            most = next(limit for limit in _CAPACITIES if limit >= stage[-1])
            capacity = (*[fitting for fitting in stages if fitting[-1] <= most][-1][:-1], svd_ranks(shape, most)[-1])
            undetermined.silence()
            loop = GappyLoop(problem, capacity, undetermined.counted_points())
        kept = undetermined.covers(trial.index)
        score = math.inf
        for step in range(_STEPS):
            loop.step(stage)
            estimates = np.where(kept, interpolated, problem.values[trial.index])
            score, before = trial.score(estimates), score
            if step > 1 and score > (1 - _LEAST_GAIN / 2) * before:
                break
        problem.report(Progress("rank", done, len(stages)))
        failures = 0 if score < (1 - _LEAST_GAIN) * least else failures + 1
        if not failures:
            best, least = (stage, estimates), score
        elif failures == _PATIENCE + (stage[-1] < 8):
            break
    return best
