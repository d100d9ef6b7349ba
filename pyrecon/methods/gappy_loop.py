"""The loop behind gappy SVD and HOSVD: refit the model, overwrite the gaps with it, repeat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg  # noqa: F401  JAX calls its BLAS, whose threads can be limited only once it is loaded

from pyrecon.decompositions.precision import full_precision
from pyrecon.decompositions.subspace import SPARE_MODES, Modes, compress, expand, first_modes, refine
from pyrecon.kernels.device_update import DeviceUpdate, on_accelerator
from pyrecon.kernels.lanes import padded
from pyrecon.kernels.masked_update import MaskedUpdate
from pyrecon.methods import anderson
from pyrecon.methods.problem import Problem

_LEAST_MADE_UP = 0.8  # of the step that is lost to the gaps
_LONGEST_STEP = 1.8  # 2 would be barely stable


class _Model(NamedTuple):
    """As the masked update takes it."""

    spatial: jax.Array  # (space, rank)
    temporal: jax.Array  # (rank, padded time), in the data's units
    probe: jax.Array  # (padded time, width)


@dataclass(frozen=True)
class Step:
    """Root sums of squares over one iteration, in the data's units."""

    change: float  # at the counted gaps
    misfit: float  # at the measured values
    movement: float  # of the model, everywhere


class GappyLoop:
    """Iterates on `problem.values`, which must hold a start. SVD is the case where only time is truncated.

    `ranks` says which axes are truncated, and `capacity` is the highest rank per axis that `step` will be given.
    `counted` marks the points whose change is summed. `preview` is the step from the start to about `ranks`.
    """

    _sketch: Any
    _products: Any

    def __init__(
        self,
        problem: Problem,
        ranks: tuple[int, ...],
        capacity: tuple[int, ...],
        counted: np.ndarray,
        accelerate: bool = True,
    ) -> None:
        self._shape = shape = problem.values.shape
        self._capacity, self._accelerate = capacity, accelerate
        self._unit = problem.survey.magnitude() or 1.0
        self._relaxation = _first_relaxation(problem, capacity, counted) if accelerate else 1.0
        matrix = problem.values.reshape(-1, shape[-1])
        free_bits = problem.survey.missing_bits.reshape(len(matrix), -1)
        self._ranks: tuple[int, ...] = ()
        self._misfit = np.inf
        self._restart = True
        with full_precision():
            form = DeviceUpdate if on_accelerator() else MaskedUpdate
            self._update = form(matrix, free_bits, counted.ravel(), self._unit)
            self._model, self._modes, self._history = _first_state(problem, ranks, capacity)
        # Two passes over the start, changing nothing, turn the first probes into its leading modes.
        self._pass(1.0, overwrite=False)
        self._refit(ranks)
        self.preview = Step(*self._pass(1.0, overwrite=False), math.inf)

    def allows(self, ranks: tuple[int, ...]) -> bool:
        return all(
            rank <= most if axis in self._modes else rank == most
            for axis, (rank, most) in enumerate(zip(ranks, self._capacity, strict=True))
        )

    def step(self, ranks: tuple[int, ...]) -> Step:
        new_ranks = ranks != self._ranks
        # The step onto a new rank is no step of that rank's iteration, so the history starts after it.
        self._restart |= new_ranks
        movement = self._refit(ranks)
        change, misfit = self._pass(self._relaxation)
        # Acceleration lengthens the steps, but the stopping rules are about those of the plain loop.
        if not new_ranks:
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
            self._sketch, self._products, change, misfit = self._update(*self._model, relaxation, overwrite)
        return self._unit * change**0.5, self._unit * misfit**0.5

    def _refit(self, ranks: tuple[int, ...]) -> float:
        restart = self._restart or not self._accelerate
        state, sketches = (self._model, self._modes, self._history), (self._sketch, self._products)
        with full_precision():
            self._model, self._modes, self._history, movement = _refit(
                *state, *sketches, np.array(ranks), self._unit, restart, self._shape
            )
            return float(movement)


def _first_state(
    problem: Problem, ranks: Sequence[int], capacity: Sequence[int]
) -> tuple[_Model, dict[int, Modes], anderson.History]:
    values, rng = problem.values, np.random.default_rng(problem.seed)
    shape, dtype = values.shape, values.dtype
    time, times, rank = len(shape) - 1, shape[-1], capacity[-1]
    modes = {time: first_modes(values, time, padded(min(rank + SPARE_MODES, times)), rank, rng)}
    for axis, (length, most) in enumerate(zip(shape[:-1], capacity, strict=False)):
        if ranks[axis] < length:
            modes[axis] = first_modes(values, axis, min(length, most + SPARE_MODES), most, rng)
    probe = np.pad(modes[time].probe, ((0, padded(times) - times), (0, 0))).astype(dtype)
    zeros = np.zeros((math.prod(shape[:-1]), rank), dtype), np.zeros((rank, padded(times)), dtype)
    history = anderson.empty_history((math.prod(capacity[:-1]), rank), dtype, modes, rng)
    return _Model(*jax.device_put((*zeros, probe))), modes, history


def _first_relaxation(problem: Problem, ranks: Sequence[int], counted: np.ndarray) -> float:
    """Gaps shorten each step by the share that is measured. Lengthen it, as far as the fullest parts allow."""
    counts, snapshot_counts = problem.survey.point_counts[counted], problem.survey.snapshot_counts.sum(axis=0)
    if not counts.any():
        return 1.0
    shares = counts / np.count_nonzero(snapshot_counts)
    fullest = max(shares.max(), snapshot_counts.max() / np.count_nonzero(problem.survey.point_counts))
    # With few measurements for each unknown, some directions are measured more fully than the mean, and overshoot.
    factors = sum(rank * length for rank, length in zip(ranks, problem.values.shape, strict=True) if rank < length)
    made_up = max(1 - (math.prod(ranks) + factors) / counts.sum(), _LEAST_MADE_UP)
    return float(min(1 + made_up * (1 / shares.mean() - 1), _LONGEST_STEP / fullest))


# The old model is kept as an argument only to lend its memory to the new one.
@partial(jax.jit, static_argnames="shape", donate_argnames=("model", "modes", "history"), keep_unused=True)
def _refit(
    model: _Model,
    modes: dict[int, Modes],
    history: anderson.History,
    sketch: jax.Array,
    products: jax.Array,
    ranks: jax.Array,
    unit: float,
    restart: jax.Array,
    shape: tuple[int, ...],
) -> tuple[_Model, dict[int, Modes], anderson.History, jax.Array]:
    dtype, time, times, pitch = sketch.dtype, len(shape) - 1, shape[-1], len(model.probe)
    space = [axis for axis in modes if axis != time]
    cross, gram = products[:, :times].T, products[:, pitch:]
    in_time, mixing = refine(modes[time], cross, gram, ranks[time], float(jnp.finfo(dtype).eps))
    core, proposed = compress(sketch.reshape(*shape[:-1], -1), mixing, {axis: modes[axis] for axis in space}, ranks)
    history, mixed, modes, movement = anderson.extrapolate(
        history, core.reshape(-1, core.shape[-1]), proposed | {time: in_time}, modes, restart
    )
    spatial = expand(mixed.reshape(core.shape), {axis: modes[axis].factor for axis in space})
    temporal, probe = (
        jnp.pad(part, ((0, pitch - times), (0, 0))).astype(dtype) for part in (unit * modes[time].factor, in_time.probe)
    )
    return _Model(spatial.reshape(model.spatial.shape), temporal.T, probe), modes, history, unit * movement
