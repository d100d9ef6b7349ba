"""Anderson acceleration of a core and its factors. For use inside `jit` with float64 allowed."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pyrecon.decompositions.subspace import Modes

DEPTH = 4
_SAMPLED_VALUES = 100_000  # of the core: enough to measure the angles between steps


class History(NamedTuple):
    """The last proposals of the plain iteration, and the steps that led to them, in a ring."""

    cores: jax.Array  # (DEPTH, row, rank in time)
    factors: dict[int, jax.Array]  # by axis: (DEPTH, length, rank)
    steps: jax.Array  # (DEPTH, any)
    rows: jax.Array  # of the core, on which its steps are measured
    sample: jax.Array  # those rows of the core in use
    length: jax.Array


def empty_history(
    shape: tuple[int, int], dtype: np.dtype, modes: Mapping[int, Modes], rng: np.random.Generator
) -> History:
    rows, rank = shape
    sampled = np.sort(rng.choice(rows, min(rows, max(_SAMPLED_VALUES // rank, 8 * rank)), replace=False))
    factors = {axis: np.zeros((DEPTH, *mode.factor.shape)) for axis, mode in modes.items()}
    steps = np.zeros((DEPTH, len(sampled) * rank + sum(mode.factor.size for mode in modes.values())))
    sample = np.zeros((len(sampled), rank), dtype)
    return History(*jax.device_put((np.zeros((DEPTH, *shape), dtype), factors, steps, sampled, sample, np.int64(0))))


def extrapolate(
    history: History, core: jax.Array, modes: Mapping[int, Modes], current: Mapping[int, Modes], restart: jax.Array
) -> tuple[History, jax.Array, dict[int, Modes], jax.Array]:
    """Mix the proposed `core` and `modes` with earlier ones, so that their steps cancel best.

    Returns (history, core, modes, size of the proposed step).
    """
    of_core = (len(core) / len(history.rows)) ** 0.5 * (core[history.rows] - history.sample).astype(jnp.float64)
    of_factors = [(mode.factor - current[axis].factor) @ mode.metric for axis, mode in modes.items()]
    step = jnp.concatenate([part.ravel() for part in (of_core, *of_factors)])

    # A step that has doubled shows that the iteration has left the region that the history describes.
    last = history.steps[(history.length - 1) % DEPTH]
    count = jnp.where(restart | (step @ step > 4 * last @ last), 0, history.length)
    slot = count % DEPTH
    cores, steps = history.cores.at[slot].set(core), history.steps.at[slot].set(step)
    factors = {axis: history.factors[axis].at[slot].set(mode.factor) for axis, mode in modes.items()}

    shares = _shares(steps, jnp.arange(DEPTH) <= count)
    # Written as a correction, so that rounding in the shares cannot scale a large mean.
    newest = cores[slot]
    core = newest + sum(share * (old - newest) for share, old in zip(shares.astype(core.dtype), cores, strict=True))
    mixed = {axis: mode._replace(factor=jnp.tensordot(shares, factors[axis], 1)) for axis, mode in modes.items()}
    history = History(cores, factors, steps, history.rows, core[history.rows], count + 1)
    return history, core, mixed, jnp.linalg.norm(step)


def _shares(steps: jax.Array, valid: jax.Array) -> jax.Array:
    """They sum to one, and make the sum of the valid steps shortest."""
    gram = jnp.where(valid & valid[:, None], steps @ steps.T, 0)
    ridge = jnp.where(valid, 1e-6 * jnp.diag(gram) + 1e-100, 1)
    shares = jnp.linalg.solve(gram + jnp.diag(ridge), valid.astype(gram.dtype))
    return shares / shares.sum()
