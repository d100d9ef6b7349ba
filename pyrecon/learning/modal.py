"""A correction that is linear in the amplitudes of the coarse field's leading modes."""

from collections.abc import Sequence

import numpy as np

from pyrecon.learning.design import Design
from pyrecon.learning.hierarchy import Hierarchy

_MOST_SNAPSHOTS = 1000  # that the modes are found from


class Modes:
    def __init__(self, design: Design, most: int) -> None:
        self._design = design
        sample = design.matrix[:, :: 1 + design.snapshots // _MOST_SNAPSHOTS].astype(float)
        energies, histories = np.linalg.eigh(sample.T @ sample)
        count = min(most, int((energies > 1e-10 * energies[-1]).sum()))
        chosen = slice(-1, -1 - count, -1)
        # Scaled so that the amplitudes have unit variance.
        encoder = (sample @ histories[:, chosen]) * (sample.shape[1] ** 0.5 / energies[chosen])
        self.encoder = encoder.T.astype(np.float32)
        self._energies = energies[chosen]
        self._amplitudes = self.encoder @ design.matrix

    def shrinkage(self, knee: int, trust: float) -> np.ndarray:
        """Modes after number `knee` fade out, as in a ridge regression."""
        return (trust * self._energies / (self._energies + self._energies[min(knee, len(self._energies) - 1)])).astype(
            np.float32
        )

    def decoder(self, filters: Hierarchy, cells: np.ndarray) -> np.ndarray:
        """(cell, output, mode): the regression of what the filters miss."""
        misses = filters.misses(self._design, cells)
        counts = np.isfinite(misses).sum(axis=-1, keepdims=True, dtype=np.float32)
        return np.nan_to_num(misses) @ self._amplitudes.T / counts.clip(0.3 * self._design.snapshots)

    def trial_errors(
        self, filters: Hierarchy, design: Design, cells: np.ndarray, trials: Sequence[tuple[int, float]]
    ) -> np.ndarray:
        amplitudes, errors = self.encoder @ design.matrix, np.zeros(len(trials))
        for part in self._design.chunks(cells):
            decoder, misses = self.decoder(filters, part), filters.misses(design, part)
            for index, trial in enumerate(trials):
                errors[index] += np.nansum((misses - (decoder * self.shrinkage(*trial)) @ amplitudes) ** 2, dtype=float)
        return errors
