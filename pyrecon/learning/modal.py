"""A correction that is linear in the amplitudes of the coarse field's leading modes."""

import numpy as np

from pyrecon.kernels.runtime import in_threads
from pyrecon.learning.design import Design
from pyrecon.learning.hierarchy import Filters
from pyrecon.learning.recipes import MOST_WEIGHTS

_MOST_MODES = 64
_MOST_SNAPSHOTS = 1000  # that the modes are found from


class Modes:
    def __init__(self, design: Design) -> None:
        self._design = design
        sample = design.matrix[:, :: 1 + design.snapshots // _MOST_SNAPSHOTS].astype(float)
        energies, histories = np.linalg.eigh(sample.T @ sample)
        count = min(
            _MOST_MODES, MOST_WEIGHTS // (design.cells * design.outputs), int((energies > 1e-10 * energies[-1]).sum())
        )
        chosen = slice(-1, -1 - count, -1)
        # Scaled so that the amplitudes have unit variance.
        encoder = (sample @ histories[:, chosen]) * (sample.shape[1] ** 0.5 / energies[chosen])
        self.encoder = encoder.T.astype(np.float32)
        self._energies = energies[chosen]
        self._amplitudes = self.encoder @ design.matrix

    def shrinkage(self, knee: int, trust: float) -> np.ndarray:
        """Modes after number `knee` fade out, as in a ridge regression."""
        at_knee = self._energies[min(knee, len(self._energies) - 1)]
        return (trust * self._energies / (self._energies + at_knee)).astype(np.float32)

    def decoder(self, filters: Filters, cells: np.ndarray) -> np.ndarray:
        """(cell, output, mode): the regression of what the filters miss."""

        def regress(part: np.ndarray) -> np.ndarray:
            misses = filters.misses(self._design, part)
            counts = np.isfinite(misses).sum(axis=-1, keepdims=True, dtype=np.float32)
            return np.nan_to_num(misses) @ self._amplitudes.T / counts.clip(0.3 * self._design.snapshots)

        return np.concatenate(in_threads(regress, self._design.chunks(cells)))
