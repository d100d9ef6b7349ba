"""The error to expect at the gaps of a whole series, from the error models of its blocks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pyrecon.kernels.surroundings import Roughness
from pyrecon.methods.blocks import Block
from pyrecon.methods.error_model import ErrorModel
from pyrecon.methods.holdout import Whole, sample
from pyrecon.methods.problem import Problem
from pyrecon.methods.trial import Trial

_SAMPLED_GAPS = 15_000
_VALUES_AT_ONCE = 1 << 19


class Uncertainty:
    """Of a problem whose values are filled by the time that it is asked."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._models: list[tuple[Block, ErrorModel]] = []
        self._squares, self._counts = np.zeros((2, len(problem.values)))

    @classmethod
    def by_repeating(
        cls, problem: Problem, fill: Callable[[Problem], object], holdout: np.ndarray | float | None = None
    ) -> "Uncertainty":
        """For a method that does not validate itself: run it again with a holdout."""
        uncertainty, gaps = cls(problem), problem.gaps()
        if gaps.any():
            missing = problem.survey.missing()
            again = problem.emptied()
            trial = Trial(again, gaps, holdout)
            if not len(trial.truth):
                uncertainty._squares[:] = np.nan
                return uncertainty
            fill(trial.problem)
            again.clear_solid()
            model = ErrorModel(trial, Roughness(again.values), again.values[trial.index])
            uncertainty.add(Block.whole(problem), model, np.where(problem.solid, np.nan, problem.values), missing, gaps)
        return uncertainty

    def add(
        self, block: Block, model: ErrorModel, filled: np.ndarray, missing: np.ndarray, gaps: np.ndarray
    ) -> np.ndarray:
        """Returns the mean squared error to expect at these gaps, per component."""
        index = sample(gaps, _SAMPLED_GAPS, np.random.default_rng(0))
        variances, _ = model.predict(Roughness(filled), missing, Whole(missing), index)
        sampled = np.maximum(np.bincount(index[0], minlength=len(gaps)), 1)
        mean_squares = np.bincount(index[0], variances, len(gaps)) / sampled
        self._tally(block, gaps, mean_squares)
        self._models.append((block, model))
        return mean_squares

    def add_unknown(self, block: Block, gaps: np.ndarray) -> None:
        """Gaps with next to nothing measured around them. Their error is that of the fluctuations."""
        self._tally(block, gaps, self._fluctuations[block.components] ** 2)

    def _tally(self, block: Block, gaps: np.ndarray, mean_squares: np.ndarray) -> None:
        counts = np.array([np.count_nonzero(part) for part in gaps])
        self._squares[block.components] += counts * mean_squares
        self._counts[block.components] += counts

    @cached_property
    def _fluctuations(self) -> np.ndarray:
        return self._problem.survey.fluctuations()

    def expected_error(self) -> np.ndarray:
        return np.sqrt(self._squares / np.maximum(self._counts, 1))

    def std(self, filled: np.ndarray) -> np.ndarray:
        """`filled` marks the values that are estimates. The rest get 0, and solids NaN."""
        problem = self._problem
        std = filled * self._fluctuations.astype(problem.values.dtype).reshape(-1, *[1] * (filled.ndim - 1))
        np.copyto(std, np.nan, where=problem.solid)
        for block, model in self._models:
            solid, wanted = block.take_mask(problem.solid), block.take_mask(filled)
            values = np.where(solid, np.nan, block.take(problem.values))
            missing = wanted | np.isnan(values)
            wanted, roughness, whole = wanted & block.owned(), Roughness(values), Whole(missing)
            for start in range(0, wanted.size, _VALUES_AT_ONCE):
                flat = start + np.flatnonzero(wanted.ravel()[start : start + _VALUES_AT_ONCE])
                index = np.unravel_index(flat, wanted.shape)
                std[block.to_series(index)] = model.predict(roughness, missing, whole, index)[1]
        return std
