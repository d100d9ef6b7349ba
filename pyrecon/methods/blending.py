"""Shares for combining methods, by their errors on a trial."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pyrecon.methods import holdout
from pyrecon.methods.trial import Trial

_LEAST_JUDGED = 20
_SURE = 0.7


def blend_shares(trial: Trial, estimates: Sequence[np.ndarray], least_gain: float) -> np.ndarray:
    """(kind of gap, method). Each row sums to 1. A method after the first must gain `least_gain`."""
    errors = np.array([trial.errors(estimate) for estimate in estimates])
    shares = np.zeros((len(holdout.KINDS), len(errors)))
    for kind in holdout.KINDS:
        judged = trial.kinds == kind
        own, weights = errors[:, judged], trial.weights[judged]
        best = _best((own * weights) @ own.T, len(weights), least_gain)
        belief = _belief(np.bincount(trial.clusters(kind), weights * (own[0] ** 2 - (best @ own) ** 2)))
        shares[kind] = belief * best
        shares[kind, 0] += 1 - belief
    return shares


def _belief(sums: np.ndarray) -> float:
    """How far to believe a gain, from its independent parts: 1 - (its standard error / it)²."""
    if len(sums) < 2 or not sums.sum() > 0:
        return 0.0
    belief = 1 - len(sums) * sums.var(ddof=1) / sums.sum() ** 2
    return 1.0 if belief > _SURE else max(float(belief), 0.0)


def _best(products: np.ndarray, judged: int, least_gain: float) -> np.ndarray:
    count = len(products)
    best, least = np.eye(count)[0], products[0, 0]
    for size in range(1, count + 1 if judged >= _LEAST_JUDGED else 2):
        for members in map(list, combinations(range(count), size)):
            part = products[np.ix_(members, members)]
            solution = np.linalg.solve(part + (1e-9 * np.diag(part) + 1e-100) * np.eye(size), np.ones(size))
            solution /= solution.sum()
            # A small holdout shows gains by chance.
            handicap = (1 + least_gain + 2 / max(judged, 1)) ** (2 * (size - (0 in members)))
            if solution.min() > 0 and (cost := solution @ part @ solution * handicap) < least:
                best, least = np.zeros(count), cost
                best[members] = solution
    return best
