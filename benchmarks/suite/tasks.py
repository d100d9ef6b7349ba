"""How each task damages a complete series, and how an answer is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.suite.cases import Case

GIVEN, EXAMPLES = "given.npy", "examples.npy"
_SCORED_VALUES = 2_000_000
_NOISE = 0.2  # of the fluctuations
_SPURIOUS_SHARE, _SPURIOUS_SIZE = 0.02, 5


@dataclass(frozen=True)
class Scorer:
    """A sample of the values to find, with their points' time means."""

    index: tuple[np.ndarray, ...]
    truth: np.ndarray
    means: np.ndarray

    def score(self, answer: np.ndarray) -> tuple[float, float]:
        """(error in percent of the fluctuations, share left as NaN), on the snapshots that `answer` has."""
        within = self.index[-1] < answer.shape[-1]
        found, truth, means = answer[*(at[within] for at in self.index)], self.truth[within], self.means[within]
        unfilled = np.isnan(found)
        misses = np.where(unfilled, means, found) - truth
        return float(100 * np.linalg.norm(misses) / np.linalg.norm(truth - means)), float(unfilled.mean())


@dataclass(frozen=True)
class Exercise:
    given: np.ndarray
    truth: np.ndarray
    scored: np.ndarray | bool = True
    examples: np.ndarray | None = None

    def hand_out(self, folder: Path, order: str) -> Scorer:
        for name, array in (GIVEN, self.given), (EXAMPLES, self.examples):
            if array is not None:
                np.save(folder / name, np.asarray(array, order=order))
        size = self.truth.size
        picks = np.sort(np.random.default_rng(0).choice(size, min(size, _SCORED_VALUES), replace=False))
        index = np.unravel_index(picks, self.truth.shape)
        wanted = np.broadcast_to(self.scored, self.truth.shape)[index] & np.isfinite(self.truth[index])
        index = tuple(at[wanted] for at in index)
        return Scorer(index, self.truth[index].astype(float), _means(self.truth)[index])


def _means(truth: np.ndarray) -> np.ndarray:
    """Over time, or over a lone snapshot."""
    axes = -1 if truth.shape[-1] > 1 else tuple(range(1, truth.ndim))
    known = np.isfinite(truth)
    sums = truth.sum(axes, dtype=float, keepdims=True, where=known)
    return np.broadcast_to(sums / np.maximum(known.sum(axes, keepdims=True), 1), truth.shape)


def _disturbed(truth: np.ndarray, size: float, where: np.ndarray | bool = True) -> np.ndarray:
    noise = np.random.default_rng(2).standard_normal(truth.shape, truth.dtype)
    noise *= size * np.nanstd(np.subtract(truth, _means(truth), dtype=truth.dtype)) * where
    return truth + noise


def _repair(truth: np.ndarray, case: Case) -> Exercise:
    gappy = common.remove_at_random(truth.copy(), case.gaps)
    return Exercise(gappy, truth, np.isnan(gappy))


def _outliers(truth: np.ndarray, _: Case) -> Exercise:
    spurious = np.random.default_rng(1).random(truth.shape[1:], np.float32) < _SPURIOUS_SHARE
    return Exercise(_disturbed(truth, _SPURIOUS_SIZE, spurious), truth)


def _upscale(truth: np.ndarray, case: Case) -> Exercise:
    fine = truth[:, *(slice((n - 1) // case.factor * case.factor + 1) for n in truth.shape[1:-1])]
    lattice = (slice(None), *[slice(None, None, case.factor)] * (truth.ndim - 2))
    new = np.ones((*fine.shape[:-1], 1), bool)
    new[lattice] = False
    return Exercise(fine[lattice], fine, new)


def _with_examples(task: Callable[[np.ndarray, Case], Exercise]) -> Callable[[np.ndarray, Case], Exercise]:
    """The first 80% of the snapshots are given whole, and the rest are damaged."""

    def split(truth: np.ndarray, case: Case) -> Exercise:
        count = truth.shape[-1] * 4 // 5
        rest = task(truth[..., count:], case)
        return Exercise(rest.given, rest.truth, rest.scored, truth[*map(slice, rest.truth.shape[:-1]), :count])

    return split


TASKS: dict[str, Callable[[np.ndarray, Case], Exercise]] = {
    "repair": _repair,
    "denoise": lambda truth, _: Exercise(_disturbed(truth, _NOISE), truth),
    "outliers": _outliers,
    "upscale": _upscale,
    "learn": _with_examples(_upscale),
    "basis": _with_examples(_repair),
    "decompose": lambda truth, _: Exercise(np.nan_to_num(truth), truth),
    "files": _repair,
}
