"""The fused pass of the gappy loop. `csrc/kernels/masked_update.hpp` defines what it computes."""

from typing import Any

import _pyrecon
import numpy as np

from pyrecon.kernels.lanes import aligned_empty
from pyrecon.kernels.runtime import thread_count


class MaskedUpdate:
    """Overwrites the free values of a (space, time) matrix with a model, and sketches the outcome."""

    vector_bytes: int = _pyrecon.WIDEST_VECTORS

    def __init__(self, values: np.ndarray, free_bits: np.ndarray, counted: np.ndarray, unit: float) -> None:
        self.values = values
        self._free_bits = free_bits
        self._counted = counted
        self._unit = unit
        self._sketch = np.empty((0, 0), values.dtype)

    def __call__(
        self, spatial: Any, temporal: Any, probe: Any, relaxation: float, overwrite: bool = True
    ) -> tuple[np.ndarray, np.ndarray, float, float]:
        """(sketch, products, squared change, squared misfit), in units of `unit`. The sketch's memory is reused."""
        shape = (len(self.values), probe.shape[1])
        if self._sketch.shape != shape:
            self._sketch = aligned_empty(shape, self.values.dtype)
        products, change, misfit = _pyrecon.masked_update(
            self.values,
            self._free_bits,
            self._counted,
            *map(np.asarray, (spatial, temporal, probe)),
            relaxation,
            overwrite,
            self._unit,
            self._sketch,
            thread_count(),
            self.vector_bytes,
        )
        return self._sketch, products, change, misfit

    def values_at(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self.values[rows, times]

    def write_back(self) -> None:
        """The pass works in place."""
