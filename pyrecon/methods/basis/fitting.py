"""Fits a basis to a series whose gaps have been filled."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pyrecon.errors import InputError
from pyrecon.kernels.gappy_pod import Modes
from pyrecon.methods.basis.modes import leading_modes
from pyrecon.methods.basis.validation import Validation, departures_at, held_out
from pyrecon.methods.problem import Problem

MIN_SNAPSHOTS = 4

_REFILL_BELOW = 0.1  # of the fluctuations: a residual this small may be the training gaps' errors and little else
_REFILL_GAIN = 0.9  # a round must shrink the residual to this share for another to follow
_MOST_REFILLS = 12


def fit_modes(problem: Problem, rank: int | None, krige_residual: bool) -> Modes:
    """`problem.values` is used up. Its survey tells what was measured."""
    shape = problem.values.shape[:-1]
    usable = problem.survey.snapshot_counts.sum(axis=0) > 0
    if usable.sum() < MIN_SNAPSHOTS:
        raise InputError(
            f"a basis needs at least {MIN_SNAPSHOTS} measured snapshots, not {usable.sum()}; check the time axis"
        )
    mean, scales = _standardise(problem)
    rng = np.random.default_rng(problem.seed)
    validate = partial(Validation, problem, usable, rank, krige_residual, rng)
    found = validate()
    if problem.gap_counts.any() and found.noise.max() < _REFILL_BELOW:
        found = _refill_while_it_helps(problem, usable, found, validate, rng)
    subspace = leading_modes(problem.values.reshape(-1, len(usable)), usable, found.rank, rng)
    if not len(subspace.modes):
        raise InputError("the snapshots are all alike, so they have no modes; fill gaps with pyrecon.repair instead")

    # Back to the data's units. The overall size goes to the variances, so that one component has orthonormal modes.
    size = float(np.sqrt(np.mean(scales**2)))
    return Modes(
        np.where(found.fluid, mean + scales * subspace.mean.reshape(shape), np.nan),
        subspace.modes.reshape(-1, *shape) * (scales / size).astype(problem.values.dtype),
        subspace.variances * size**2,
        found.noise * scales.ravel(),
        found.residual * scales,
        found.coupling(rng),
        *found.neighbours,
    )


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


def _refill_while_it_helps(
    problem: Problem,
    usable: np.ndarray,
    found: Validation,
    validate: Callable[[], Validation],
    rng: np.random.Generator,
) -> Validation:
    """Fill each stretch's gaps from the modes of the others, which cannot have learned that stretch's errors."""
    matrix, missing = problem.values.reshape(-1, len(usable)), problem.survey.missing()
    for _ in range(_MOST_REFILLS):
        before = problem.values[missing]
        for stretch, subspace in held_out(problem, usable, found.rank, rng):
            if len(subspace.modes):
                snapshots, measured = departures_at(problem, stretch, subspace)
                snapshots[~measured & found.fluid.ravel()] = np.nan
                found.repairer(subspace).repair(snapshots)
                matrix[:, stretch] = (snapshots + subspace.mean).T
        again = validate()
        share = np.linalg.norm(again.noise) / np.linalg.norm(found.noise)
        if share >= 1:
            problem.values[missing] = before
            break
        found = again
        if share > _REFILL_GAIN:
            break
    return found
