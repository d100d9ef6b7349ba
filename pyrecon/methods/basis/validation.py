"""The rank, noise and coupling of a basis, from snapshots that the modes under test have not seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pyrecon.kernels.gappy_pod import GappyPod, Modes
from pyrecon.methods.basis.modes import Subspace, leading_modes
from pyrecon.methods.basis.neighbours import neighbour_correlations, no_neighbours
from pyrecon.methods.problem import Problem, Progress

DEFAULT_MOST_MODES = 100

_FOLDS = 5
_TESTS_PER_FOLD, _ENOUGH_TESTS = 32, 64  # snapshots
_RANK_SLACK = 1.02  # the smallest rank whose error variance is within this factor of the best is taken
_NOISE_FLOOR = 1e-6  # of the fluctuations
_PRIOR_SAMPLES = 2  # the weight of a component's noise in each of its points' residuals
_COUPLINGS = (1.0, 4.0, 16.0, 64.0, 256.0, 1024.0)
_TRIALS_PER_FOLD, _PATCH_SHARE, _PATCH_WIDTH = 6, 0.25, 0.05  # the width is a share of each axis


@dataclass(frozen=True)
class _Fold:
    subspace: Subspace
    departures: np.ndarray  # (snapshot, values): held-out snapshots less the subspace's mean
    measured: np.ndarray  # like `departures`

    def residuals(self, rank: int) -> np.ndarray:
        modes = self.subspace.modes[:rank]
        return self.departures - (self.departures @ modes.T) @ modes


class Validation:
    """Of a standardised series. `rank` is chosen unless it is given."""

    def __init__(
        self, problem: Problem, usable: np.ndarray, rank: int | None, krige_residual: bool, rng: np.random.Generator
    ) -> None:
        shape = problem.values.shape[:-1]
        self.fluid = ~np.broadcast_to(problem.solid.all(axis=-1), shape)
        self._folds = folds = _folds(problem, usable, rank or DEFAULT_MOST_MODES, rng)
        self.rank = rank or _validated_rank(folds, int(self.fluid.sum()))
        residuals = np.concatenate([np.where(fold.measured, fold.residuals(self.rank), np.nan) for fold in folds])
        residuals = residuals.reshape(-1, *shape)
        self.noise, self.residual = _noise(residuals, self.rank, self.fluid)
        self.neighbours = neighbour_correlations(residuals) if krige_residual else no_neighbours(shape[0])

    def repairer(self, subspace: Subspace, coupling: float = 1.0) -> GappyPod:
        """For snapshots less the subspace's mean."""
        modes, variances = subspace.modes[: self.rank], subspace.variances[: self.rank]
        mean = np.where(self.fluid, 0.0, np.nan)
        return GappyPod(Modes(mean, modes, variances, self.noise, self.residual, coupling, *self.neighbours))

    def coupling(self, rng: np.random.Generator) -> float:
        """The one with the least error in patches that are cut from held-out snapshots."""
        shape = self.fluid.shape
        errors = np.zeros(len(_COUPLINGS))
        for fold in (fold for fold in self._folds if len(fold.subspace.modes)):
            trials = slice(None, None, -(-len(fold.departures) // _TRIALS_PER_FOLD))
            truth = np.where(fold.measured[trials], fold.departures[trials], np.nan).reshape(-1, *shape)
            hidden = _patches(len(truth), shape[1:], rng)
            for index, coupling in enumerate(_COUPLINGS):
                estimate = np.where(hidden, np.nan, truth)
                self.repairer(fold.subspace, coupling).repair(estimate)
                errors[index] += np.nansum((estimate - truth) ** 2)
        return _COUPLINGS[np.argmax(errors <= 1.002 * errors.min())]


def held_out(
    problem: Problem, usable: np.ndarray, rank: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Subspace]]:
    """Stretches of time, with the modes of the rest. Neighbouring snapshots are more alike than new ones will be."""
    stretches = np.array_split(np.flatnonzero(usable), min(_FOLDS, usable.sum()))
    for index, stretch in enumerate(stretches[::-2] + stretches[-2::-2]):
        chosen = usable.copy()
        chosen[stretch] = False
        yield stretch, leading_modes(problem.values.reshape(-1, len(usable)), chosen, rank, rng)
        problem.report(Progress("basis", index + 1, len(stretches)))


def departures_at(problem: Problem, times: np.ndarray, subspace: Subspace) -> tuple[np.ndarray, np.ndarray]:
    """Snapshots less the subspace's mean, and where they were measured, both as (snapshot, values)."""
    missing = np.array([problem.survey.missing(time=slice(t, t + 1)).ravel() for t in times])
    return np.ascontiguousarray(problem.values[..., times].reshape(-1, len(times)).T) - subspace.mean, ~missing


def _folds(problem: Problem, usable: np.ndarray, rank: int, rng: np.random.Generator) -> list[_Fold]:
    folds: list[_Fold] = []
    for stretch, subspace in held_out(problem, usable, rank, rng):
        tests = stretch[:: -(-len(stretch) // _TESTS_PER_FOLD)]
        folds.append(_Fold(subspace, *departures_at(problem, tests, subspace)))
        if sum(len(fold.departures) for fold in folds) >= _ENOUGH_TESTS:
            break
    return folds


def _validated_rank(folds: list[_Fold], values: int) -> int:
    """By generalised cross-validation of the held-out snapshots' projections."""
    most = max(1, *(len(fold.subspace.modes) for fold in folds))
    left = np.full(most + 1, _NOISE_FLOOR**2 * values * sum(len(fold.departures) for fold in folds))
    for fold in folds:
        # Summed from the weakest mode up, so that nothing cancels.
        captured = np.square(fold.departures @ fold.subspace.modes.T, dtype=float).sum(axis=0)
        left[: len(captured)] += np.cumsum(captured[::-1])[::-1]
        left += np.square(fold.residuals(most)).sum(dtype=float)
    ranks = np.arange(1, min(most, max(values - 1, 1)) + 1)
    errors = left[ranks] / np.maximum(values - ranks, 1.0) ** 2
    return int(ranks[np.argmax(errors <= _RANK_SLACK * errors.min())])


def _noise(residuals: np.ndarray, rank: int, fluid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The RMS of the held-out residual at measured values, per component and per point."""
    # Projection hides the part of the noise that lies along the modes.
    squares = np.nansum(residuals**2, axis=0, dtype=float) * fluid.sum() / max(fluid.sum() - rank, 1)
    counts = np.isfinite(residuals).sum(axis=0, dtype=float)
    space = tuple(range(1, fluid.ndim))
    totals = counts.sum(axis=space, keepdims=True)
    # A component that the tests never measured may be wrong by its whole fluctuation.
    level = np.where(totals > 0, squares.sum(axis=space, keepdims=True) / np.maximum(totals, 1), 1) + _NOISE_FLOOR**2
    squares, counts = (ndimage.gaussian_filter(sums, 0.7, axes=space) for sums in (squares, counts))
    residual = np.sqrt((np.maximum(squares, 0) + _PRIOR_SAMPLES * level) / (counts + _PRIOR_SAMPLES))
    return np.sqrt(level).ravel(), np.where(fluid, residual, 0)


def _patches(count: int, space: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A (snapshot, 1, *space) mask."""
    heights = rng.standard_normal((count, 1, *space), np.float32)
    sizes = [max(1, round(2 * _PATCH_WIDTH * length)) for length in space]
    for _ in range(3):
        heights = ndimage.uniform_filter(heights, [1, 1, *sizes], mode="wrap")
    return heights < np.quantile(heights, _PATCH_SHARE)
