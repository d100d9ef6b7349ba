"""The loop behind gappy SVD and HOSVD: refit the model, overwrite the gaps with it, repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg  # noqa: F401  JAX calls its BLAS, whose threads can be limited only once it is loaded

from pyrecon.decompositions.precision import full_precision
from pyrecon.decompositions.subspace import SPARE_MODES, first_probe, refine, truncate_axes
from pyrecon.kernels.device_update import DeviceUpdate, on_accelerator
from pyrecon.kernels.masked_update import MaskedUpdate, padded
from pyrecon.methods import anderson
from pyrecon.methods.problem import Problem

# The share of the step lost to the gaps that over-relaxation makes up. All of it would be barely stable.
_RELAXATION = 0.8


class _Model(NamedTuple):
    spatial: jax.Array  # (space, rank)
    temporal: jax.Array  # (rank, padded time), in the data's units
    probe: jax.Array  # (padded time, width)
    axis_probes: list[jax.Array | None]


@dataclass(frozen=True)
class Step:
    """Root sums of squares over one iteration, in the data's units."""

    change: float  # at the counted gaps
    misfit: float  # at the measured values
    movement: float  # of the model, everywhere


class GappyLoop:
    """Iterates on `problem.values`, which must hold a start. SVD is the case where only time is truncated.

    `capacity` is the highest rank per axis that `step` will be given; an axis with full capacity is never
    truncated. `counted` marks the points whose change is summed.
    """

    _sketch: Any
    _products: Any

    def __init__(
        self,
        problem: Problem,
        capacity: Sequence[int],
        counted: np.ndarray,
        accelerate: bool = True,
    ) -> None:
        self._shape = shape = problem.values.shape
        self._accelerate = accelerate
        self._unit = problem.survey.magnitude() or 1.0
        self._relaxation = _first_relaxation(problem, counted) if accelerate else 1.0
        matrix = problem.values.reshape(-1, shape[-1])
        free_bits = problem.survey.missing_bits.reshape(len(matrix), -1)
        self._ranks: tuple[int, ...] = ()
        self._misfit = np.inf
        self._restart = True

        rng = np.random.default_rng(problem.seed)
        rank, times, dtype = capacity[-1], shape[-1], matrix.dtype
        probe = first_probe(times, padded(min(rank + SPARE_MODES, times)), rng)
        axis_probes = [
            first_probe(length, min(length, most + SPARE_MODES), rng) if most < length else None
            for length, most in zip(shape[:-1], capacity, strict=False)
        ]
        with full_precision():
            form = DeviceUpdate if on_accelerator() else MaskedUpdate
            self._update = form(matrix, free_bits, counted.ravel(), self._unit)
            self._history = anderson.empty_history(len(matrix), rank, padded(times), dtype, rng)
            self._model = _Model(
                *jax.device_put(
                    (
                        np.zeros((len(matrix), rank), dtype),
                        np.zeros((rank, padded(times)), dtype),
                        np.pad(probe, ((0, padded(times) - times), (0, 0))).astype(dtype),
                        axis_probes,
                    )
                )
            )
        # Two passes over the start, changing nothing, turn the random probes into its leading modes.
        self._pass(1.0, overwrite=False)
        self._refit(tuple(capacity))
        self._pass(1.0, overwrite=False)

    def step(self, ranks: tuple[int, ...]) -> Step:
        new_ranks = ranks != self._ranks
        # The step onto a new rank is no step of that rank's iteration, so the history starts after it.
        self._restart |= new_ranks
        movement = self._refit(ranks)
        change, misfit = self._pass(self._relaxation)
        # Acceleration lengthens the steps, but the stopping rules are about those of the plain loop.
        if not (new_ranks or self._restart):
            change = min(change, movement) / self._relaxation
        overshot = not new_ranks and misfit > 1.01 * self._misfit
        if overshot:
            self._relaxation = (1 + self._relaxation) / 2
        self._ranks, self._misfit, self._restart = ranks, misfit, new_ranks or overshot
        return Step(change, misfit, movement)

    def values_at(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        with full_precision():
            return self._update.values_at(np.ravel_multi_index(index[:-1], self._shape[:-1]), index[-1])

    def write_back(self) -> None:
        """Bring `problem.values` up to date: on a GPU the loop works on a copy."""
        self._update.write_back()

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The model that the gaps now hold, as (component, *space, rank) and (rank, time)."""
        spatial, temporal = np.array(self._model.spatial), np.array(self._model.temporal)
        return spatial.reshape(*self._shape[:-1], -1), temporal[:, : self._shape[-1]]

    def _pass(self, relaxation: float, overwrite: bool = True) -> tuple[float, float]:
        with full_precision():
            self._sketch, self._products, change, misfit = self._update(*self._model[:3], relaxation, overwrite)
        return self._unit * change**0.5, self._unit * misfit**0.5

    def _refit(self, ranks: tuple[int, ...]) -> float:
        restart = self._restart or not self._accelerate
        with full_precision():
            self._model, self._history, movement = _refit(
                self._model,
                self._history,
                self._sketch,
                self._products,
                np.array(ranks),
                self._unit,
                restart,
                self._shape,
            )
            return float(movement)


def _first_relaxation(problem: Problem, counted: np.ndarray) -> float:
    """Gaps shorten each step by the share that is measured. Lengthen it, as far as the fullest point allows."""
    counts = problem.survey.point_counts[counted]
    if not counts.any():
        return 1.0
    shares = counts / np.count_nonzero(problem.survey.snapshot_counts.any(axis=0))
    return float(min(1 + _RELAXATION * (1 / shares.mean() - 1), 1.8 / shares.max()))


@partial(jax.jit, static_argnames="shape", donate_argnames=("model", "history"))
def _refit(
    model: _Model,
    history: anderson.History,
    sketch: jax.Array,
    products: jax.Array,
    ranks: jax.Array,
    unit: float,
    restart: jax.Array,
    shape: tuple[int, ...],
) -> tuple[_Model, anderson.History, jax.Array]:
    dtype = sketch.dtype
    capacity, pitch = model.temporal.shape
    basis, mixing = refine(products[:, : shape[-1]].T, products[:, pitch:], float(jnp.finfo(dtype).eps))
    probe = jnp.pad(basis, ((0, pitch - shape[-1]), (0, 0)))
    kept = jnp.arange(capacity) < ranks[-1]
    temporal = (probe[:, :capacity] * kept).T
    previous = model.temporal.astype(jnp.float64) / unit
    rotation = jnp.where(restart, jnp.eye(capacity), anderson.alignment(temporal, previous))
    spatial = sketch @ ((mixing[:, :capacity] * kept) @ rotation.T).astype(dtype)
    axis_probes = model.axis_probes
    if any(axis_probe is not None for axis_probe in axis_probes):
        tensor, axis_probes = truncate_axes(spatial.reshape(*shape[:-1], capacity), axis_probes, ranks[:-1])
        spatial = tensor.reshape(spatial.shape)
    history, spatial, temporal, movement = anderson.extrapolate(
        history, (model.spatial, previous), (spatial, rotation @ temporal), restart
    )
    temporal = (unit * temporal).astype(dtype)
    return _Model(spatial, temporal, probe.astype(dtype), axis_probes), history, unit * movement
