"""Shares for combining methods, by their errors on a trial."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pyrecon.methods import holdout
from pyrecon.methods.trial import Trial

_LEAST_GAIN = 0.015  # in RMS error, for which another method is worth its time
_LEAST_JUDGED = 20


def blend_shares(trial: Trial, estimates: Sequence[np.ndarray]) -> np.ndarray:
    """(kind of gap, method). Each row is not negative and sums to 1; the first method is preferred."""
    errors = np.array([trial.errors(estimate) for estimate in estimates])
    shares = np.zeros((len(holdout.KINDS), len(errors)))
    for kind in holdout.KINDS:
        judged = trial.kinds == kind
        shares[kind] = _best((errors * trial.weights * judged) @ errors.T, int(judged.sum()))
    return shares


def _best(products: np.ndarray, judged: int) -> np.ndarray:
    count = len(products)
    best, least = np.eye(count)[0], products[0, 0]
    for size in range(1, count + 1 if judged >= _LEAST_JUDGED else 2):
        for members in map(list, combinations(range(count), size)):
            part = products[np.ix_(members, members)]
            solution = np.linalg.solve(part + (1e-9 * np.diag(part) + 1e-100) * np.eye(size), np.ones(size))
            solution /= solution.sum()
            # A small holdout shows gains by chance.
            handicap = (1 + _LEAST_GAIN + 2 / max(judged, 1)) ** (2 * (size - (0 in members)))
            if solution.min() > 0 and (cost := solution @ part @ solution * handicap) < least:
                best, least = np.zeros(count), cost
                best[members] = solution
    return best
