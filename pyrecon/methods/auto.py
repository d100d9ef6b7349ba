"""The validated methods, `auto` and `kriging`: block by block, hide a holdout, learn, judge, reveal and finish."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.kernels.surroundings import Roughness
from pyrecon.methods import holdout, second_opinions
from pyrecon.methods.blending import blend_shares
from pyrecon.methods.blocks import Block, plan_blocks
from pyrecon.methods.denoising import denoise
from pyrecon.methods.error_model import ErrorModel
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.local_kriging import LocalKriging
from pyrecon.methods.outliers import Outliers, Suspects, hide_suspects
from pyrecon.methods.problem import Fit, Problem, Progress
from pyrecon.methods.sharpening import error_steepness, sharpen
from pyrecon.methods.trial import Trial
from pyrecon.methods.uncertainty import Uncertainty

_LEAST_MEASURED = 200  # vectors in a block. With fewer there is nothing to learn from.
_LEAST_GAINS = (0.015, 0.05)  # in RMS error, to be worth a second method's time: in one block, and in many
_SCATTERED = 0.1  # the share of deep gaps and dead sensors under which sharpening is worth its error
_RETRY = 24  # blocks, after which a second opinion that was of no use is asked again


@dataclass(frozen=True)
class AutoSettings:
    method: str = "auto"
    replace_outliers: bool = False
    holdout: np.ndarray | float | None = None  # a mask that broadcasts against the values, or a share


@one_blas_thread()
def repair_validated(problem: Problem, settings: AutoSettings) -> tuple[Fit, Uncertainty | None, Outliers]:
    """The uncertainty is None if there was too little data to validate on."""
    blocks = plan_blocks(problem)
    run = _Run(problem, settings, len(blocks))
    for number, block in enumerate(blocks):
        run.fill(block, number)
    if run.has_leftovers:
        interpolate(problem.values, problem.solid, problem.grid)
    blend = {name: float(count / run.shares.total()) for name, count in run.shares.most_common() if count > 0}
    fit = Fit(settings.method, partial(denoise, problem), max(run.ranks, default=None), True, run.history, blend)
    return fit, None if set(blend) == {"linear"} and run.has_leftovers else run.uncertainty, run.outliers


class _Run:
    def __init__(self, problem: Problem, settings: AutoSettings, count: int) -> None:
        self._problem, self._settings, self._count = problem, settings, count
        self._useless: set[str] = set()
        self.uncertainty, self.outliers = Uncertainty(problem), Outliers()
        self.shares: Counter[str] = Counter()
        self.ranks: list[int] = []
        self.history: list[float] = []
        self.has_leftovers = False

    def fill(self, block: Block, number: int) -> None:
        def report(step: Progress) -> None:
            self._problem.report(step if self._count == 1 else Progress(step.stage, number, self._count))

        part = replace(block.cut(self._problem), report=report)
        gaps = part.gaps() & block.real()
        own_gaps = gaps & block.owned()
        suspects = hide_suspects(part, self._settings.replace_outliers)
        if self._settings.replace_outliers:
            own_gaps[:, *suspects.index] = True
        elif not own_gaps.any():
            self.outliers.add(block, suspects, None)
            return
        if not own_gaps.any():
            return
        if part.survey.snapshot_counts.sum(axis=1).min() < _LEAST_MEASURED:
            self.shares["linear"] += int(np.count_nonzero(own_gaps))
            self.uncertainty.add_unknown(block, own_gaps)
            self.has_leftovers = True
            # The gaps wait for the other blocks, which may hold their nearest measurements.
            interpolate(part.values, part.solid, part.grid)
            self.outliers.add(block, suspects, part.values)
            return
        given = self._settings.holdout
        trial = Trial(part, own_gaps, block.take_mask(given) if isinstance(given, np.ndarray) else given)
        self._useless = self._useless if number % _RETRY else set()
        filled, spurious = self._fill(block, trial, suspects, own_gaps)
        block.paste(self._problem.values, filled, gaps)
        self.outliers.add(block, spurious, filled)

    def _fill(self, block: Block, trial: Trial, suspects: Suspects, gaps: np.ndarray) -> tuple[np.ndarray, Suspects]:
        problem = trial.problem
        opinions = [second_opinions.linear(trial)]
        if self._settings.method == "kriging":
            from pyrecon.methods.kriging import Kriging

            main: Kriging | LocalKriging = Kriging(trial)
            opinions = []
        else:
            main = LocalKriging(trial, thrifty=self._count > 1)
        problem.clear_solid()
        if self._settings.method == "auto":
            advisers = {"svd": second_opinions.low_rank, "kriging": second_opinions.kriging}
            opinions += filter(None, (ask(trial) for name, ask in advisers.items() if name not in self._useless))
        estimates = [problem.values[trial.index], *(opinion.estimates for opinion in opinions)]
        shares = blend_shares(trial, estimates, _LEAST_GAINS[self._count > 1])
        roughness = Roughness(problem.values)
        errors = ErrorModel(trial, roughness, np.einsum("im,mi->i", shares[trial.kinds], estimates), main.hints)

        _, std = errors.predict(roughness, trial.missing, trial.whole, suspects.places())
        before = problem.values.copy()
        steepness = error_steepness(np.nan_to_num(trial.reveal(problem.values) - before, copy=False))
        spurious = suspects.acquit(problem.values, std, self._settings.replace_outliers)
        missing = trial.real_missing
        missing[:, *suspects.index] = np.isnan(suspects.values)
        missing[:, *spurious.index] = True
        main.finish(problem, missing, before)
        del before
        problem.clear_solid()

        used = shares[trial.gap_kinds].mean(axis=0) * np.count_nonzero(gaps)
        self.shares.update(dict(zip([main.name, *(opinion.name for opinion in opinions)], used, strict=True)))
        self.history += main.history
        filled = problem.values
        for opinion, column, count in zip(opinions, shares.T[1:], used[1:], strict=True):
            if count:
                share = holdout.Whole(missing).spread(column.astype(filled.dtype))
                filled = filled + share * (opinion.finish(problem, missing) - problem.values)
                self.ranks += filter(None, [opinion.rank])
            else:
                self._useless.add(opinion.name)
        squared_errors = self.uncertainty.add(block, errors, filled, missing, gaps & missing)
        hard_share = trial.deep_share + np.mean(trial.gap_kinds == holdout.SENSOR)
        if self._settings.method == "auto" and hard_share < _SCATTERED:
            sharpen(filled, missing & ~problem.solid, squared_errors, steepness)
        return filled, spurious
