"""Spurious vectors: suspected by the normalised median test, and confirmed by a model that has not seen them."""

from dataclasses import dataclass

import numpy as np

from pyrecon.kernels.median_test import departures, likely_failures, neighbour_rows
from pyrecon.methods.blocks import Block, plan_blocks
from pyrecon.methods.holdout import sample
from pyrecon.methods.problem import Problem

THRESHOLDS = {False: 3.0, True: 2.0}  # by whether the user expects outliers
_PASSES = 3  # each one peels a layer off a cluster
_SAMPLES = 4000
_LEAST_SNAPSHOTS = 10  # to trust a point's time mean
_QUIET = 0.02  # of the fluctuations: the least noise that is assumed


@dataclass(frozen=True)
class Suspects:
    """Whole vectors. `index` is (*space, time), and the arrays are (component, suspect)."""

    index: tuple[np.ndarray, ...]
    values: np.ndarray
    tolerances: np.ndarray  # infinite for a component that passed the test

    def acquit(self, filled: np.ndarray) -> "Suspects":
        """Put back the suspects that are near a fill made without them. Returns the others."""
        estimates = filled[:, *self.index]
        spurious = (np.abs(self.values - estimates) > self.tolerances).any(axis=0)
        filled[:, *self.index] = np.where(spurious | np.isnan(self.values), estimates, self.values)
        return Suspects(tuple(i[spurious] for i in self.index), self.values[:, spurious], self.tolerances[:, spurious])


class Outliers:
    """The spurious values of a whole series, with what a model would put in their place."""

    def __init__(self) -> None:
        self._found: list[tuple[tuple[np.ndarray, ...], np.ndarray]] = []
        self.count = 0

    def add(self, block: Block, spurious: Suspects, filled: np.ndarray | None) -> None:
        component, suspect = np.nonzero(~np.isnan(spurious.values) & block.owns(spurious.index))
        index = (component, *(i[suspect] for i in spurious.index))
        self._found.append(
            (block.to_series(index), spurious.values[component, suspect] if filled is None else filled[index])
        )
        self.count += len(suspect)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        for index, _ in self._found:
            mask[index] = True
        return mask

    def replace_in(self, values: np.ndarray) -> None:
        for index, estimates in self._found:
            values[index] = estimates


def screen(problem: Problem) -> Outliers:
    """The median test alone, on the measured values."""
    outliers = Outliers()
    for block in plan_blocks(problem):
        outliers.add(block, hide_suspects(block.cut(problem), expected=False), None)
    return outliers


def hide_suspects(problem: Problem, expected: bool) -> Suspects:
    """Turn the suspects in `problem.values` into NaN. The test is in the data's own scale, so units do not matter."""
    values, threshold = problem.values, THRESHOLDS[expected]
    components, times = len(values), values.shape[-1]
    matrix, vectors = values.reshape(-1, times), values.reshape(components, -1)
    neighbours = neighbour_rows(values.shape)
    # A feature that is always there is no outlier, so a value must also fail with the time means taken off.
    levels = [np.zeros(len(matrix))] + [problem.survey.point_means.ravel()] * (times >= _LEAST_SNAPSHOTS)
    probes = np.ravel_multi_index(sample(~np.isnan(values), _SAMPLES, np.random.default_rng(0)), values.shape)
    noises = [_noise(problem, probes, departures(matrix, neighbours, level, probes)[1]) for level in levels]

    places, kept, limits = [], [], []
    for _ in range(_PASSES):
        flat = likely_failures(matrix, neighbours, np.repeat(threshold * noises[0], len(matrix) // components))
        for level, noise in zip(levels, noises, strict=True):
            distance, spread = departures(matrix, neighbours, level, flat)
            limit = threshold * (spread + noise[flat // vectors.shape[1]])
            flat, limit = flat[distance > limit], limit[distance > limit]
        component, place = np.divmod(flat, vectors.shape[1])
        place, column = np.unique(place, return_inverse=True)
        tolerances = np.full((components, len(place)), np.inf)
        tolerances[component, column] = limit
        places.append(place)
        kept.append(vectors[:, place])
        limits.append(tolerances)
        vectors[:, place] = np.nan
        if not len(place):
            break
    return Suspects(np.unravel_index(np.concatenate(places), values.shape[1:]), np.hstack(kept), np.hstack(limits))


def _noise(problem: Problem, probes: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Per component, the usual spread of neighbours. It stands in for the 0.1 pixel of the original test."""
    values = problem.values
    noise = np.full(len(values), np.inf)
    for component in range(len(values)):
        own = (probes // values[0].size == component) & ~np.isnan(spreads)
        if own.any():
            low, high = np.quantile(values.ravel()[probes[own]], (0.05, 0.95))
            noise[component] = max(np.median(spreads[own]), _QUIET * (high - low) / 3)
    return noise
