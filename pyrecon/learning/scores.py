"""A model's errors on snapshots that it has not seen."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from scipy import ndimage

from pyrecon.learning.examples import Split
from pyrecon.upscaling.lattice import Lattice

_SNAPSHOTS_TO_TRUST_A_POINT = 10


class Learned(Protocol):
    def correct(self, coarse: np.ndarray, fine: np.ndarray, lattice: Lattice) -> None:
        """Add to `fine`, which holds the cubic splines of `coarse`."""

    def stored(self) -> tuple[dict[str, np.ndarray], Mapping[str, Any]]:
        """Arrays, and settings for JSON."""


def score(model: Learned, split: Split) -> tuple[dict[str, float], np.ndarray]:
    """Its errors beside those of cubic splines, and its (component, *space) root mean square error."""
    test = split.test
    shortfall = test.shortfall()
    correction = np.zeros_like(shortfall)
    model.correct(test.coarse, correction, test.lattice)
    sums, spread = np.zeros(4), []
    for record, truth, missed, added in zip(split.whole.fine, test.fine, shortfall, correction, strict=True):
        truth, new = truth.astype(float), np.isfinite(missed)
        counts = np.isfinite(record).sum(axis=-1, keepdims=True)
        means = np.nansum(record, axis=-1, keepdims=True, dtype=float) / counts.clip(1)
        squares = np.nansum(np.square(missed - added, dtype=float), axis=-1)
        cubic = np.nansum(np.square(missed, dtype=float))
        sums += squares.sum(), cubic, np.nansum(truth**2), np.square(truth - means)[new].sum()
        spread.append(_pooled(squares, new.sum(axis=-1), test.lattice))
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(np.outer(1 / sums[2:], sums[:2])).ravel()
    names = ("test_rrmse", "cubic_rrmse", "test_error", "cubic_error")
    return dict(zip(names, errors.tolist(), strict=True)), np.sqrt(spread)


def _pooled(squares: np.ndarray, counts: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Each point's mean square, drawn towards its neighbours' where it has few samples."""
    above, below = (ndimage.gaussian_filter(part.astype(float), lattice.factors[:-1]) for part in (squares, counts))
    nearby = (above + 1e-9 * squares.sum() / max(counts.sum(), 1)) / (below + 1e-9)
    return (squares + _SNAPSHOTS_TO_TRUST_A_POINT * nearby) / (counts + _SNAPSHOTS_TO_TRUST_A_POINT)
