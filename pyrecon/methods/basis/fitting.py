"""Fits a basis. Its rank, noise and coupling come from snapshots that the modes under test have not seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from pyrecon.errors import InputError
from pyrecon.kernels.gappy_pod import GappyPod, Modes
from pyrecon.methods.basis.modes import Subspace, leading_modes
from pyrecon.methods.basis.neighbours import neighbour_correlations, no_neighbours
from pyrecon.methods.problem import Problem, Progress

MIN_SNAPSHOTS = 4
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


def fit_modes(problem: Problem, rank: int | None, krige_residual: bool) -> Modes:
    """`problem.values` must have its gaps filled, and is used up. Its survey tells what was measured."""
    shape = problem.values.shape[:-1]
    fluid = ~np.broadcast_to(problem.solid.all(axis=-1), shape)
    usable = problem.survey.snapshot_counts.sum(axis=0) > 0
    if usable.sum() < MIN_SNAPSHOTS:
        raise InputError(
            f"a basis needs at least {MIN_SNAPSHOTS} measured snapshots, not {usable.sum()}; check the time axis"
        )
    mean, scales = _standardise(problem)
    matrix = problem.values.reshape(-1, len(usable))
    rng = np.random.default_rng(problem.seed)

    folds = _folds(problem, usable, rank or DEFAULT_MOST_MODES, rng)
    rank = rank or _validated_rank(folds, int(fluid.sum()))
    residuals = np.concatenate([np.where(fold.measured, fold.residuals(rank), np.nan) for fold in folds])
    residuals = residuals.reshape(-1, *shape)
    noise, residual = _noise(residuals, rank, fluid)
    neighbours = neighbour_correlations(residuals) if krige_residual else no_neighbours(shape[0])
    subspace = leading_modes(matrix, usable, rank, rng)
    if not len(subspace.modes):
        raise InputError("the snapshots are all alike, so they have no modes; fill gaps with pyrecon.repair instead")
    template = Modes(
        np.where(fluid, 0.0, np.nan), subspace.modes, subspace.variances, noise, residual, 1.0, *neighbours
    )
    coupling = _validated_coupling(folds, rank, template, rng)

    # Back to the data's units. The overall size goes to the variances, so that one component has orthonormal modes.
    size = float(np.sqrt(np.mean(scales**2)))
    modes = subspace.modes.reshape(-1, *shape) * (scales / size).astype(matrix.dtype)
    mean = np.where(fluid, mean + scales * subspace.mean.reshape(shape), np.nan)
    variances = subspace.variances * size**2
    return Modes(mean, modes, variances, noise * scales.ravel(), residual * scales, coupling, *neighbours)


def _standardise(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Centre each point, and give each component unit fluctuation so that units do not matter."""
    values, survey = problem.values, problem.survey
    space = tuple(range(1, values.ndim - 1))
    counts = survey.point_counts.sum(axis=space, keepdims=True)
    scales = np.sqrt(survey.point_squares.sum(axis=space, keepdims=True) / counts)
    # A steady component must not have its rounding errors blown up.
    levels = np.nanmax(np.abs(survey.point_means), axis=space, keepdims=True)
    scales = np.where(scales > 0, scales, np.where(levels > 0, levels, scales.max() or 1.0))
    mean = np.where(survey.point_counts > 0, survey.point_means, np.nan_to_num(values[..., 0])).astype(values.dtype)
    values -= mean[..., None]
    values /= scales[..., None].astype(values.dtype)
    np.copyto(values, 0, where=problem.solid)
    return mean.astype(float), scales


def _folds(problem: Problem, usable: np.ndarray, rank: int, rng: np.random.Generator) -> list[_Fold]:
    """Each holds out a stretch of time, since neighbouring snapshots resemble each other more than new ones will."""
    matrix = problem.values.reshape(-1, len(usable))
    stretches = np.array_split(np.flatnonzero(usable), min(_FOLDS, usable.sum()))
    folds: list[_Fold] = []
    for stretch in stretches[::-2] + stretches[-2::-2]:
        chosen = usable.copy()
        chosen[stretch] = False
        subspace = leading_modes(matrix, chosen, rank, rng)
        tests = stretch[:: -(-len(stretch) // _TESTS_PER_FOLD)]
        missing = np.array([problem.survey.missing(time=slice(t, t + 1)).ravel() for t in tests])
        folds.append(_Fold(subspace, np.ascontiguousarray(matrix[:, tests].T) - subspace.mean, ~missing))
        problem.report(Progress("basis", len(folds), len(stretches)))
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


def _validated_coupling(folds: list[_Fold], rank: int, template: Modes, rng: np.random.Generator) -> float:
    """The coupling with the least error in patches that are cut from held-out snapshots."""
    shape = template.mean.shape
    errors = np.zeros(len(_COUPLINGS))
    for fold in (fold for fold in folds if len(fold.subspace.modes)):
        trials = slice(None, None, -(-len(fold.departures) // _TRIALS_PER_FOLD))
        truth = np.where(fold.measured[trials], fold.departures[trials], np.nan).reshape(-1, *shape)
        hidden = _patches(len(truth), shape[1:], rng)
        modes, variances = fold.subspace.modes[:rank], fold.subspace.variances[:rank]
        for index, coupling in enumerate(_COUPLINGS):
            estimate = np.where(hidden, np.nan, truth)
            GappyPod(replace(template, modes=modes, variances=variances, coupling=coupling)).repair(estimate)
            errors[index] += np.nansum((estimate - truth) ** 2)
    return _COUPLINGS[np.argmax(errors <= 1.002 * errors.min())]


def _patches(count: int, space: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A (snapshot, 1, *space) mask."""
    heights = rng.standard_normal((count, 1, *space), np.float32)
    sizes = [max(1, round(2 * _PATCH_WIDTH * length)) for length in space]
    for _ in range(3):
        heights = ndimage.uniform_filter(heights, [1, 1, *sizes], mode="wrap")
    return heights < np.quantile(heights, _PATCH_SHARE)
