"""Fits a covariance to coarse data, by the likelihood of its small neighbourhoods."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize

from pyrecon.upscaling.covariance import SHAPE, Covariance, Pairs, noise_variance
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.stencils import ball, neighbours

_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 12_000
_RADIUS = {1: 3.0, 2: 2.3, 3: 2.0}
_NUDGE = 1e-6
_SETTLED = 1e-3
_PRICE_OF_STRETCH, _PRICE_OF_SHEAR = 0.1, 3.0
_DIVERGENCE_SHARE = 0.85  # of what unrelated components would have
_MOTION_MUST_SAVE = 0.15  # of the squared error


@dataclass(frozen=True)
class Sampled:
    """A (component, *space, time) field on a lattice, and its (component, *space) solid."""

    values: np.ndarray
    solid: np.ndarray
    lattice: Lattice

    def neighbourhoods(self, taps: np.ndarray) -> np.ndarray:
        """(tap, sample), from places spread over the record where every tap is in the fluid."""
        cells, lag = math.prod(self.lattice.coarse[:-1]), int(np.abs(taps[:, -1]).max())
        times = max(0, self.values.shape[-1] - 2 * lag)
        rng = np.random.default_rng(0)
        rows, inside = neighbours(self.lattice, taps, rng.choice(cells, min(cells, _MOST_SAMPLES), replace=False))
        rows = rows[(inside & ~self.solid.ravel()[rows]).all(axis=1)]
        chosen = np.sort(rng.choice(len(rows) * times, min(len(rows) * times, _MOST_SAMPLES), replace=False))
        cell, time = np.divmod(chosen, max(times, 1))
        matrix = self.values.reshape(-1, self.values.shape[-1])
        return matrix[rows[cell], (time + lag)[:, None] + taps[:, -1]].T.astype(float)

    def offsets(self, taps: np.ndarray) -> np.ndarray:
        """Taps without the axes that the grid lacks."""
        return taps[:, [*range(1 + self.lattice.dims), -1]]


def find_vector(field: Sampled) -> tuple[slice, tuple[int, ...], np.ndarray] | None:
    """Neighbouring components whose divergence is small, whatever their order, signs and units and the grid's steps.

    Returns them, the one along each axis, and the factors that make the divergence smallest.
    """
    components, dims = len(field.values), field.lattice.dims
    if not 1 < dims <= components or min(field.lattice.coarse[:-1]) < 3:
        return None
    taps = ball(components, field.lattice.coarse[:-1], {0: 1}, middle=0)
    samples = field.neighbourhoods(taps)
    if samples.shape[1] < _FEWEST_SAMPLES:
        return None
    slopes = np.stack([samples[taps[:, 1 + axis] == 1] - samples[taps[:, 1 + axis] == -1] for axis in range(dims)])
    best, found = _DIVERGENCE_SHARE, None
    for first, along in itertools.product(range(components - dims + 1), itertools.permutations(range(dims))):
        terms = slopes[range(dims), np.add(along, first)]
        sizes = np.linalg.norm(terms, axis=1)
        if sizes.min() > 1e-6 * sizes.max():
            shares, mixes = np.linalg.eigh(terms @ terms.T / np.outer(sizes, sizes))
            if shares[0] < best and np.abs(mixes[:, 0]).min() > 0.2:
                factors = mixes[:, 0] / sizes
                best, found = shares[0], (slice(first, first + dims), along, factors / np.abs(factors).mean())
    return found


class _Likelihood:
    """Of the neighbourhoods under `taps`, apart from each component's level."""

    def __init__(self, field: Sampled, taps: np.ndarray) -> None:
        components = len(field.values)
        self.pairs = Pairs(field.offsets(taps), field.offsets(taps), components)
        self.owners = taps[:, 0]
        self.contrasts = null_space((taps[:, 0] == np.arange(components)[:, None]).astype(float))
        samples = self.contrasts.T @ field.neighbourhoods(taps)
        energy = np.square(samples).sum(axis=0)
        self.has_evidence = len(energy) >= _FEWEST_SAMPLES and energy.any()
        self.count = len(energy)
        if self.has_evidence:
            # Flows are intermittent: unweighted, a few violent neighbourhoods would decide everything.
            samples /= (energy / energy.mean() + 0.01) ** 0.25
            self.observed = samples @ samples.T / len(energy)

    def matrix(self, table: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return self.contrasts.T @ (self.pairs.matrix(table) + np.diag(noise[self.owners])) @ self.contrasts

    def loss(self, table: np.ndarray, noise: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """And its derivatives by the table's entries and by the noise."""
        model = self.matrix(table, noise)
        inverse = np.linalg.inv(model)
        slope = self.contrasts @ (inverse - inverse @ self.observed @ inverse) @ self.contrasts.T
        by_table = np.bincount(self.pairs.index.ravel(), slope.ravel(), table.size)
        loss = np.linalg.slogdet(model)[1] + np.vdot(inverse, self.observed)
        return loss, by_table, np.bincount(self.owners, slope.diagonal())


def _nudged(parameters: np.ndarray) -> np.ndarray:
    """The parameters, and then each of them raised a little."""
    return parameters + _NUDGE * np.eye(len(parameters) + 1, len(parameters), -1)


def _slopes(trials: np.ndarray) -> np.ndarray:
    return (trials[1:] - trials[0]).reshape(len(trials) - 1, -1) / _NUDGE


def _minimum(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], ranges: Sequence[tuple[float, ...]]) -> np.ndarray:
    """`ranges` holds each parameter's lowest, first and highest value."""
    low, start, high = np.transpose(ranges)
    # The first step is as long as the gradient, and a long one can land on a plateau or on an alias.
    unit = 2 * np.linalg.norm(loss(start)[1]) + 1e-12

    def scaled(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(parameters)
        return value / unit, gradient / unit

    options = {"maxfun": 40, "ftol": _SETTLED / unit}
    return minimize(scaled, start, jac=True, bounds=np.column_stack([low, high]), options=options).x


def fit_in_space(field: Sampled, along: tuple[int, ...] = (), factors: np.ndarray | None = None) -> Covariance | None:
    """None if there is too little to go by. Neighbouring values should differ by about one."""
    components, dims = len(field.values), field.lattice.dims
    likelihood = _Likelihood(field, ball(components, field.lattice.coarse[:-1], {0: _RADIUS[dims]}, middle=0))
    if not likelihood.has_evidence:
        return None
    count, shapes = components + bool(along), dims * (dims + 1) // 2 - 1
    model = Covariance(np.empty((count, SHAPE + shapes)), along, factors)
    # A field that the grid barely resolves fits a sheared shape as well as a round one, and the round one is safe.
    roundness = np.where(np.arange(shapes) < dims - 1, _PRICE_OF_STRETCH, _PRICE_OF_SHEAR) + 50 / likelihood.count
    prior = np.tile(np.append(np.zeros(SHAPE), roundness), count)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        trials = [_nudged(part) for part in parameters.reshape(count, -1)]
        tables = [model.part(index, part, None, likelihood.pairs.lags) for index, part in enumerate(trials)]
        noises = [noise_variance(part) for part in trials[:components]]
        value, by_table, by_noise = likelihood.loss(
            np.sum([table[0] for table in tables], axis=0), np.array(noises)[:, 0]
        )
        gradient = np.array([_slopes(table) @ by_table for table in tables])
        gradient[:components] += [_slopes(noise)[:, 0] * slope for noise, slope in zip(noises, by_noise, strict=True)]
        return value + prior @ parameters**2, gradient.ravel() + 2 * prior * parameters

    ranges = [(-25, -1, 8), (-2, 0.5, 2), (-1, 1, 3.5), (-25, -6, 2), *[(-2, 0, 2)] * shapes]
    return replace(model, parts=_minimum(loss, ranges * count).reshape(count, -1))


def fit_motion(field: Sampled, model: Covariance, lag: int) -> Covariance | None:
    """`model` with its drift and decay over `lag` snapshots, or None if there is too little to go by."""
    likelihood = _Likelihood(field, _motion_taps(field, lag))
    if not likelihood.has_evidence:
        return None
    model, noise = replace(model, period=lag), model.noise()

    def loss(motion: np.ndarray) -> tuple[float, np.ndarray]:
        lags, trials = likelihood.pairs.lags, _nudged(motion)
        tables = np.sum([model.part(index, part[None], trials, lags) for index, part in enumerate(model.parts)], axis=0)
        value, by_table, _ = likelihood.loss(tables[0], noise)
        return value, _slopes(tables) @ by_table

    drift = _likeliest_shift(field, lag)
    ranges = [*[(at - 1, at, at + 1) for at in drift], (-6, -1, 3), (0, 0.7, 4), (1, 1.5, 2)]
    return replace(model, motion=_minimum(loss, ranges))


def _likeliest_shift(field: Sampled, lag: int) -> np.ndarray:
    """How far the field has moved after `lag` snapshots."""
    space = field.lattice.coarse[:-1]
    now, later = (ball(len(field.values), space, radii, middle=0) for radii in ({0: 0}, {lag: 2.3}))
    samples = field.neighbourhoods(np.vstack([now, later]))
    moved = samples[len(now) :].reshape(len(now), len(later) // len(now), -1)
    misfits = np.square(moved - samples[: len(now), None]).sum(axis=(0, 2))
    shifts = later[: len(misfits), 1 : 1 + len(space)]
    best = shifts[misfits.argmin()]
    near = np.abs(shifts - best).sum(axis=1) <= 1
    # The lowest point of a parabola along each axis.
    terms = np.column_stack([shifts[near] - best, (shifts[near] - best) ** 2])
    slopes, bends = np.linalg.lstsq(terms, misfits[near] - misfits.min())[0].reshape(2, -1)
    return best - (slopes / (2 * bends + 1e-30)).clip(-0.5, 0.5)


def _motion_taps(field: Sampled, lag: int) -> np.ndarray:
    return ball(len(field.values), field.lattice.coarse[:-1], dict.fromkeys((-lag, 0, lag), 1.5), middle=0)


def motion_helps(field: Sampled, model: Covariance) -> bool:
    """Whether the neighbouring snapshots improve the prediction of a point that is hidden at all times."""
    taps = _motion_taps(field, int(model.period))
    pairs = Pairs(field.offsets(taps), field.offsets(taps), model.components)
    matrix = pairs.matrix(model(pairs.lags)) + np.diag(model.noise()[taps[:, 0]])
    samples = field.neighbourhoods(taps)
    around, now = np.abs(taps[:, 1:-1]).sum(axis=1) > 0, taps[:, -1] == 0

    def error(known: np.ndarray) -> float:
        weights = np.linalg.solve(matrix[np.ix_(known, known)], matrix[np.ix_(known, now & ~around)])
        return np.square(weights.T @ samples[known] - samples[now & ~around]).sum()

    return error(around) < (1 - _MOTION_MUST_SAVE) * error(around & now)
