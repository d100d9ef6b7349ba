"""Gappy SVD and gappy HOSVD at a given rank."""

import numpy as np

from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.methods.gappy_loop import GappyLoop, Step
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.loop_settings import LoopSettings
from pyrecon.methods.problem import Fit, Problem, Progress
from pyrecon.methods.starts import INTERPOLATING_STARTS, start
from pyrecon.methods.undetermined import Undetermined

DEFAULT_TOLERANCES = {"relative": 1e-4, "paper": 1e-6}
_FIRST_RANK = 5
_STEPS_PER_RANK = 12
_GROW, _SOUND = 0.5, 1.0  # RMS changes at the gaps, over the RMS misfit
_ROUNDING_STEPS = 3  # a change this many times the data's precision is rounding, and will not shrink


@one_blas_thread()
def repair_low_rank(problem: Problem, method: str, ranks: tuple[int, ...], settings: LoopSettings) -> Fit:
    """`ranks` has one entry per axis, from `svd_ranks` or `hosvd_ranks`."""
    shape = problem.values.shape
    undetermined = Undetermined(problem, ranks, settings.lattice)
    start_loop(problem, settings.init, undetermined)
    counted = undetermined.counted_points()
    loop = GappyLoop(problem, ranks, ranks, counted, settings.accelerate)
    rule = _StoppingRule(problem, counted, settings)

    history: list[float] = []
    sound_start = settings.init in INTERPOLATING_STARTS and rule.start_is_sound(loop.preview)
    stages = _stages(shape, ranks) if settings.grow and not sound_start else [ranks]
    converged = False
    for index, stage in enumerate(stages):
        # Early ranks leave an iteration for each later one, and half of all for the last.
        spare = settings.max_iter // 2 - len(history) - (len(stages) - 2 - index)
        steps = settings.max_iter - len(history) if stage == ranks else min(_STEPS_PER_RANK, spare)
        for _ in range(steps):
            step = loop.step(stage)
            history.append(rule.measure(step))
            problem.report(Progress(method, len(history), settings.max_iter, history[-1]))
            converged = stage == ranks and history[-1] <= rule.tolerance
            if converged or (stage != ranks and rule.ready_to_grow(step)):
                break

    loop.write_back()
    undetermined.restore(problem.values)
    spatial, temporal = loop.factors()

    def denoise() -> np.ndarray:
        return undetermined.restore((spatial.reshape(-1, len(temporal)) @ temporal).reshape(shape))

    return Fit(method, denoise, ranks[-1] if method == "svd" else ranks, converged, history)


def start_loop(problem: Problem, init: str, undetermined: Undetermined) -> None:
    if init in INTERPOLATING_STARTS or not undetermined.any():
        start(problem, init)
        undetermined.remember()
    else:
        interpolate(problem.values, problem.solid, problem.grid)
        undetermined.remember()
        np.copyto(problem.values, np.nan, where=problem.survey.missing())
        start(problem, init)
    undetermined.silence()


def _stages(shape: tuple[int, ...], ranks: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Ranks that grow to `ranks`. Started high, a model learns the start's errors and keeps them."""
    cut = [
        rank < length or axis == len(shape) - 1 for axis, (rank, length) in enumerate(zip(ranks, shape, strict=True))
    ]
    stages: list[tuple[int, ...]] = []
    level = _FIRST_RANK
    while not stages or stages[-1] != ranks:
        stages.append(tuple(min(rank, level) if grows else rank for rank, grows in zip(ranks, cut, strict=True)))
        level += max(_FIRST_RANK, level // 3)
    return stages


class _StoppingRule:
    def __init__(self, problem: Problem, counted: np.ndarray, settings: LoopSettings) -> None:
        survey = problem.survey
        self._measured = survey.measured_count
        self._gaps = int((np.count_nonzero(survey.snapshot_counts.any(axis=0)) - survey.point_counts[counted]).sum())
        count = self._gaps or problem.values.size
        self._divisor = count if settings.criterion == "paper" else count**0.5 * (survey.fluctuation() or 1.0)
        rounding = _ROUNDING_STEPS * float(np.finfo(problem.values.dtype).eps) * survey.magnitude() * count**0.5
        asked = DEFAULT_TOLERANCES[settings.criterion] if settings.tol is None else settings.tol
        self.tolerance = max(asked, rounding / self._divisor) if asked > 0 else -1.0

    def measure(self, step: Step) -> float:
        """With no gaps to watch, the model's own movement says when it has settled."""
        return (step.change if self._gaps else step.movement) / self._divisor

    def ready_to_grow(self, step: Step) -> bool:
        """The gaps have settled, compared with what this rank leaves unexplained."""
        return self._changes_little(step, _GROW)

    def start_is_sound(self, preview: Step) -> bool:
        """Whether the start's errors are too weak for the full rank to learn.

        The model then lies no further from the start than from the measurements, although those are the majority.
        """
        return self._gaps < self._measured and self._changes_little(preview, _SOUND)

    def _changes_little(self, step: Step, ratio: float) -> bool:
        return step.change**2 * self._measured <= ratio**2 * step.misfit**2 * self._gaps
