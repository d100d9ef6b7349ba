"""`MaskedUpdate` for a GPU: the same pass as a JAX expression, on a copy of the matrix that stays on the device."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def on_accelerator() -> bool:
    """Whether JAX now places its work elsewhere than on the CPU."""
    return next(iter(jax.device_put(np.float32(0)).devices())).platform != "cpu"


class DeviceUpdate:
    """Make and call it with float64 allowed."""

    def __init__(self, values: np.ndarray, free_bits: np.ndarray, counted: np.ndarray, unit: float) -> None:
        self._host, self._unit = values, unit
        self._values = jnp.array(values)
        self._free_bits, self._counted = jax.device_put((free_bits.view(np.uint8), counted))

    def __call__(
        self, spatial: Any, temporal: Any, probe: Any, relaxation: float, overwrite: bool = True
    ) -> tuple[Any, Any, float, float]:
        self._values, sketch, products, sums = _update(
            self._values, self._free_bits, self._counted, spatial, temporal, probe, relaxation, self._unit, overwrite
        )
        change, misfit = np.asarray(sums).tolist()
        return sketch, products, change, misfit

    def values_at(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        return np.asarray(self._values[rows, times])

    def write_back(self) -> None:
        np.copyto(self._host, self._values)


@partial(jax.jit, donate_argnames="values")
def _update(
    values: jax.Array,
    free_bits: jax.Array,
    counted: jax.Array,
    spatial: jax.Array,
    temporal: jax.Array,
    probe: jax.Array,
    relaxation: float,
    unit: float,
    overwrite: bool,
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    times = values.shape[1]
    free = jnp.unpackbits(free_bits, axis=1, count=times, bitorder="little").astype(bool)
    model = spatial @ temporal[:, :times]
    difference = (values - model) / unit
    misfit = jnp.where(free, 0, difference)
    change = jnp.where(free & counted[:, None], difference, 0)
    relaxed = model / unit + relaxation * misfit + jnp.where(free & ~overwrite, difference, 0)
    sketch = relaxed @ probe[:times]
    products = jnp.hstack([jnp.pad(sketch.T @ relaxed, ((0, 0), (0, len(probe) - times))), sketch.T @ sketch])
    sums = jnp.stack([jnp.sum(part * part, axis=1).sum(dtype=jnp.float64) for part in (change, misfit)])
    return jnp.where(free & overwrite, model, values), sketch, products.astype(jnp.float64), sums
