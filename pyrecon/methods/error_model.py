"""The variance of a fill's error at each gap, learned from a trial as a function of what surrounds the gap."""

from collections.abc import Sequence

import numpy as np

from pyrecon.kernels.surroundings import BESIDE, FAR, NEAR, Roughness, missing_shares
from pyrecon.methods import holdout
from pyrecon.methods.trial import Trial

_COVERAGE, _COVERAGE_WIDTH = 0.95, 1.96
_MOST_COVERAGE = 0.97
_LEAST_PER_KIND = 30
_TINY = 1e-16  # a variance, in units of the fluctuations, that counts as zero
_SHRINKAGE = 2e-3
_NEWTON_STEPS = 12


class ErrorModel:
    """`roughness` is of the trial's problem after filling, and `estimates` are the values to judge at `trial.index`.

    `hints` are the method's own signs of error: variances per (component, *space) point, in the trial's units.
    """

    def __init__(
        self, trial: Trial, roughness: Roughness, estimates: np.ndarray, hints: Sequence[np.ndarray] = ()
    ) -> None:
        self._units, self._hints = trial.units, hints
        self._deepest = trial.whole.depths(trial.index).max(initial=1)
        features = self._features(roughness, trial.missing, trial.whole, trial.index)
        squares = trial.errors(estimates) ** 2 + _TINY
        self._regressions = {}
        for kind in np.unique(trial.gap_kinds):
            rows = trial.kinds == kind
            whole_parts = kind != holdout.SCATTERED and rows.any()
            independent = int(trial.clusters(kind).max()) + 1 if whole_parts else len(rows)
            rows = rows if rows.sum() >= _LEAST_PER_KIND else np.ones_like(rows)
            self._regressions[kind] = _Regression(features[rows], squares[rows], trial.weights[rows], independent)

    def predict(
        self, roughness: Roughness, missing: np.ndarray, whole: holdout.Whole, index: tuple[np.ndarray, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """(expected squared errors, deviations of which ±1.96 held 95% of the trial's errors)."""
        features, kinds = self._features(roughness, missing, whole, index), whole.kinds(index)
        variances, stretch = np.empty((2, len(features)))
        for kind in np.unique(kinds):
            # A kind too rare to be in the trial's sample of gaps borrows another's regression.
            regression = self._regressions.get(kind) or next(iter(self._regressions.values()))
            variances[kinds == kind], stretch[kinds == kind] = regression(features[kinds == kind]), regression.stretch
        # Deeper into an outage than the trial went, the error tends to the size of the fluctuations.
        variances = np.maximum(variances, variances ** (self._deepest / np.maximum(whole.depths(index), self._deepest)))
        variances *= self._units[index[0]] ** 2
        return variances, np.sqrt(variances) * stretch

    def _features(
        self, roughness: Roughness, missing: np.ndarray, whole: holdout.Whole, index: tuple[np.ndarray, ...]
    ) -> np.ndarray:
        shares = missing_shares(missing, index)
        near, far, beside = shares[:, [NEAR, FAR, BESIDE]].T
        rough = np.log(roughness.at(index) / self._units[index[0], None] ** 2 + _TINY**0.5)
        hints = (np.log(hint[index[:-1]] + _TINY**0.75) for hint in self._hints)
        components = index[0][:, None] == np.arange(1, len(self._units))
        depths, edges = np.log1p(whole.depths(index)), holdout.edges(missing.shape, index)
        return np.column_stack(
            (
                shares,
                depths,
                edges,
                edges * near[:, None],
                near * near,
                near * far,
                near * beside,
                rough,
                *hints,
                components,
            )
        )


class _Regression:
    """Log variance, linear in the features, by maximum likelihood for normal errors."""

    def __init__(self, features: np.ndarray, squares: np.ndarray, weights: np.ndarray, independent: int) -> None:
        self._range = features.min(axis=0), features.max(axis=0)
        self._centre, self._spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.1)
        design = self._design(features)
        # Every hidden value teaches the slopes; only those like the real gaps set the level.
        weights = weights / weights.sum()
        teaching = (weights + 1 / len(weights)) / 2
        penalty = np.full(design.shape[1], _SHRINKAGE + 10 / len(weights) + 1 / independent)
        penalty[0] = 0

        def loss(slopes: np.ndarray) -> float:
            logs = np.clip(design @ slopes, -100, 100)
            return teaching @ (logs + squares * np.exp(-logs)) + penalty @ slopes**2 / 2

        slopes = np.zeros(design.shape[1])
        slopes[0] = np.log(teaching @ squares)
        for _ in range(_NEWTON_STEPS):
            ratios = squares * np.exp(-design @ slopes)
            curvature = (design.T * (teaching * (ratios + 0.05))) @ design + np.diag(penalty)
            step = np.linalg.solve(curvature, design.T @ (teaching * (ratios - 1)) - penalty * slopes)
            before = loss(slopes)
            while loss(slopes + step) > before and np.abs(step).max() > 1e-3:
                step /= 2
            slopes += step
            if np.abs(step).max() < 1e-2:
                break
        self._slopes = slopes
        self._slopes[0] += np.log(weights @ squares / (weights @ self(features)))
        ratios = np.sqrt(squares / self(features))
        # Few independent snapshots or sensors show less of the tail than there is.
        level = min(_COVERAGE * (1 + 1 / independent), _MOST_COVERAGE)
        self.stretch = np.quantile(ratios, level, weights=weights, method="inverted_cdf") / _COVERAGE_WIDTH

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.exp(self._design(features) @ self._slopes)

    def _design(self, features: np.ndarray) -> np.ndarray:
        return np.column_stack(
            (np.ones(len(features)), (np.clip(features, *self._range) - self._centre) / self._spread)
        )
