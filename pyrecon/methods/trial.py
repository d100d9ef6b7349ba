"""A problem with some measured values hidden, to judge methods by."""

import copy
import math
from dataclasses import replace

import numpy as np

from pyrecon.kernels.masks import survey
from pyrecon.kernels.surroundings import BESIDE, FAR, NEAR, missing_shares
from pyrecon.methods import holdout
from pyrecon.methods.problem import Problem

_JUDGED = 40_000  # hidden values
_SAMPLED_GAPS = 20_000
_LEVELS = 4
_STRATA = (len(holdout.KINDS), _LEVELS, _LEVELS, _LEVELS, 2, 2)
_HEAVIEST = 8.0  # weight of a hidden value


class Trial:
    """Hides a holdout in `problem.values`. `gaps` are the values to fill; `given` is a mask or a share to hide."""

    def __init__(self, problem: Problem, gaps: np.ndarray, given: np.ndarray | float | None = None) -> None:
        rng = np.random.default_rng(problem.seed)
        values = problem.values
        self.real_missing = np.isnan(values)
        self._by_user = isinstance(given, np.ndarray) and bool((given & ~self.real_missing).any())
        if self._by_user:
            hidden = given & ~self.real_missing
        else:
            hidden = holdout.choose_holdout(self.real_missing, gaps, rng, given if isinstance(given, float) else None)
        # Each component must keep something to learn from.
        hidden[(self.real_missing | hidden).reshape(len(values), -1).all(axis=1)] = False
        self._hidden = np.flatnonzero(hidden)
        self._hidden_values = values.ravel()[self._hidden]
        self.index = holdout.sample(hidden, _JUDGED, rng)
        self.truth = values[self.index].astype(np.float64)
        self.gap_index = holdout.sample(gaps, _SAMPLED_GAPS, rng)
        values.ravel()[self._hidden] = np.nan
        self.missing = self.real_missing | hidden
        self.whole = holdout.Whole(self.missing)
        self.kinds = self.whole.kinds(self.index)
        self.gap_kinds = holdout.Whole(self.real_missing).kinds(self.gap_index)
        self.problem = replace(problem, survey=survey(values))
        self.units = self.problem.survey.fluctuations()
        shares = missing_shares(self.real_missing, self.gap_index)
        # The share of the gaps that have no measured neighbour in space.
        self.deep_share = np.count_nonzero(shares[:, NEAR] == 1) / max(len(shares), 1)
        self.weights = self._weights(shares)

    def errors(self, estimates: np.ndarray) -> np.ndarray:
        """Of estimates at `index`, in units of each component's fluctuations."""
        return (estimates - self.truth) / self.units[self.index[0]]

    def score(self, estimates: np.ndarray) -> float:
        """The RMS error to expect at the real gaps."""
        return float(np.sqrt(self.weights @ self.errors(estimates) ** 2))

    def only(self, kind: int) -> "Trial":
        """This trial, scored on one kind of gap."""
        other = copy.copy(self)
        other.weights = self.weights * (self.kinds == kind) / self.weights[self.kinds == kind].sum()
        return other

    def clusters(self, kind: int) -> np.ndarray:
        """For the hidden values of a kind, numbers from 0 up. Errors in one snapshot or sensor go together."""
        _, *place, time = (index[self.kinds == kind] for index in self.index)
        by_point = kind == holdout.SENSOR or len(np.unique(time)) < 3
        keys = np.ravel_multi_index(tuple(place), self.missing.shape[1:-1]) if by_point else time
        return np.unique(keys, return_inverse=True)[1]

    def rescaled(self, problem: Problem, index: tuple[np.ndarray, ...], levels: np.ndarray) -> "Trial":
        """This trial for a problem that holds (values - levels) / units, with the hidden values at `index`."""
        other = copy.copy(self)
        other.problem, other.index, other.units = problem, index, np.ones(1)
        other.truth = (self.truth - levels[self.index[0]]) / self.units[self.index[0]]
        return other

    def reveal(self, values: np.ndarray) -> np.ndarray:
        values.ravel()[self._hidden] = self._hidden_values
        return values

    def _weights(self, gap_shares: np.ndarray) -> np.ndarray:
        """Weights that give the hidden values the same mix of kinds and depths as the real gaps."""
        count = len(self.truth)
        weights = np.ones(count)
        if count and len(self.gap_index[0]) and not self._by_user:
            hidden = self._strata(missing_shares(self.missing, self.index), self.index, self.kinds)
            real = self._strata(gap_shares, self.gap_index, self.gap_kinds)
            size = math.prod(_STRATA)
            ratios = (
                np.bincount(real, minlength=size)
                / len(real)
                * count
                / np.maximum(np.bincount(hidden, minlength=size), 1)
            )
            weights = np.clip(ratios[hidden], 1e-3, _HEAVIEST)
        return weights / max(weights.sum(), 1e-300)

    def _strata(self, shares: np.ndarray, index: tuple[np.ndarray, ...], kinds: np.ndarray) -> np.ndarray:
        levels = (shares[:, [NEAR, FAR, BESIDE]] * (_LEVELS - 0.01)).astype(int)
        return np.ravel_multi_index((kinds, *levels.T, *holdout.edges(self.missing.shape, index).T), _STRATA)
