"""Spurious vectors: suspected by the normalised median test, and confirmed by a model that has not seen them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyrecon.kernels.median_test import departures, likely_failures, neighbour_rows, surrounding_ranges
from pyrecon.methods.blocks import Block, plan_blocks
from pyrecon.methods.holdout import sample
from pyrecon.methods.problem import Problem


class _Test(NamedTuple):
    threshold: float  # of the median test
    margin: float  # in units of the noise: the distance from half the neighbours that is worth the test
    samples: int  # from which the noise is found


# By whether the user expects outliers: the median test, and the model's threshold in its standard deviations.
_TESTS, _DEVIATIONS = {False: _Test(3, 3, 4000), True: _Test(2, 2, 4000)}, {False: 8.0, True: 4.0}
_SCREEN = _Test(3, 6, 1000)  # what lies nearer would be acquitted anyway
_PASSES = 3  # each one peels a layer off a cluster
_SAMPLED_TIMES = 32
_LEAST_SNAPSHOTS = 10  # to trust a point's time mean
_QUIET = 0.02  # of the fluctuations: the least noise that is assumed


@dataclass(frozen=True)
class Suspects:
    """Whole vectors. `index` is (*space, time), and the arrays are (component, suspect)."""

    index: tuple[np.ndarray, ...]
    values: np.ndarray
    tolerances: np.ndarray  # infinite for a component that passed the test

    def places(self) -> tuple[np.ndarray, ...]:
        """The indices of `values.ravel()` in the series."""
        components, count = self.values.shape
        return (np.repeat(np.arange(components), count), *(np.tile(i, components) for i in self.index))

    def acquit(self, filled: np.ndarray, std: np.ndarray, expected: bool) -> "Suspects":
        """Put back the suspects that are near a fill made without them, whose `std` is given. Returns the others."""
        tolerances = np.maximum(self.tolerances, _DEVIATIONS[expected] * std.reshape(self.values.shape))
        estimates = filled[self.places()].reshape(self.values.shape)
        spurious = (np.abs(self.values - estimates) > tolerances).any(axis=0)
        filled[self.places()] = np.where(spurious | np.isnan(self.values), estimates, self.values).ravel()
        return self.among(spurious)

    def among(self, chosen: np.ndarray) -> "Suspects":
        return Suspects(tuple(i[chosen] for i in self.index), self.values[:, chosen], self.tolerances[:, chosen])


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
    """Without a model: the suspects that also lie far outside the range of the other values around them."""
    outliers = Outliers()
    for block in plan_blocks(problem):
        part = block.cut(problem)
        shape, neighbours = part.values.shape, neighbour_rows(part.values.shape)
        suspects = _hide(part, neighbours, _SCREEN)
        flat = np.ravel_multi_index(suspects.places(), shape)
        ranges = surrounding_ranges(part.values.reshape(-1, shape[-1]), neighbours, flat)
        low, high = ranges.reshape(2, *suspects.values.shape)
        excess = np.maximum(suspects.values - high, low - suspects.values)
        outliers.add(block, suspects.among((excess > suspects.tolerances).any(axis=0)), None)
    return outliers


def hide_suspects(problem: Problem, expected: bool) -> Suspects:
    """Turn the suspects in `problem.values` into NaN. The test is in the data's own scale, so units do not matter."""
    return _hide(problem, neighbour_rows(problem.values.shape), _TESTS[expected])


def _hide(problem: Problem, neighbours: np.ndarray, test: _Test) -> Suspects:
    values, threshold = problem.values, test.threshold
    components, times = len(values), values.shape[-1]
    matrix, vectors = values.reshape(-1, times), values.reshape(components, -1)
    # A feature that is always there is no outlier, so a value must also fail with the time means taken off.
    levels = [np.zeros(len(matrix))] + [problem.survey.point_means.ravel()] * (times >= _LEAST_SNAPSHOTS)
    probes = np.ravel_multi_index(sample(~np.isnan(values), test.samples, np.random.default_rng(0)), values.shape)
    noises = [_noise(problem, probes, departures(matrix, neighbours, level, probes)[1]) for level in levels]

    places, kept, limits = [], [], []
    flat = likely_failures(matrix, neighbours, np.repeat(test.margin * noises[0], len(matrix) // components))
    for _ in range(_PASSES):
        for level, noise in zip(levels, noises, strict=True):
            distance, spread = departures(matrix, neighbours, level, flat)
            limit = threshold * (spread + noise[flat // vectors.shape[1]])
            flat, distance, limit = (array[distance > limit] for array in (flat, distance, limit))
        if len(levels) > 1 and len(flat):
            usual = _usual_distance(matrix, neighbours, levels[1], flat // times)
            unusual = distance > 2 * threshold * usual
            flat, limit = flat[unusual], limit[unusual]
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
        # Only beside what was hidden can the test now end otherwise.
        beside = neighbours.reshape(components, -1, neighbours.shape[1])[:, place // times].astype(np.int64)
        flat = np.unique((beside * times + place[:, None] % times)[beside >= 0])
    return Suspects(np.unravel_index(np.concatenate(places), values.shape[1:]), np.hstack(kept), np.hstack(limits))


def _usual_distance(matrix: np.ndarray, neighbours: np.ndarray, levels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A robust deviation of each row's distance to its median. Beside a wall or in a thin shear layer it is large."""
    unique, position = np.unique(rows, return_inverse=True)
    times = np.unique(np.linspace(0, matrix.shape[1] - 1, _SAMPLED_TIMES).astype(int))
    flat = (unique[:, None] * matrix.shape[1] + times).ravel()
    distances = np.sort(departures(matrix, neighbours, levels, flat)[0].reshape(len(unique), len(times)))
    middle = np.maximum((~np.isnan(distances)).sum(axis=1) - 1, 0) // 2
    return 1.48 * np.nan_to_num(distances[np.arange(len(unique)), middle])[position]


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
