"""Anderson acceleration of a low-rank model, in factor space. For use inside `jit` with float64 allowed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

DEPTH = 4
_SAMPLED_VALUES = 100_000  # enough to measure the angles between steps


class History(NamedTuple):
    """The last proposals of the plain iteration, and the steps that led to them, in a ring."""

    spatial: jax.Array  # (DEPTH, space, rank)
    temporal: jax.Array  # (DEPTH, rank, time)
    steps: jax.Array  # (DEPTH, any), measured on `rows`
    rows: jax.Array
    metric: jax.Array  # gives a step of the temporal factor its size in the data
    length: jax.Array


def empty_history(rows: int, rank: int, times: int, dtype: np.dtype, rng: np.random.Generator) -> History:
    sampled = np.sort(rng.choice(rows, min(rows, max(_SAMPLED_VALUES // rank, 8 * rank)), replace=False))
    return History(
        *jax.device_put(
            (
                np.zeros((DEPTH, rows, rank), dtype),
                np.zeros((DEPTH, rank, times)),
                np.zeros((DEPTH, rank * (len(sampled) + times))),
                sampled,
                np.zeros((rank, rank)),
                np.zeros((), int),
            )
        )
    )


def alignment(temporal: jax.Array, previous: jax.Array) -> jax.Array:
    """The rotation that brings `temporal` nearest to `previous`. Factors can be mixed only in one frame."""
    left, _, right = jnp.linalg.svd(previous @ temporal.T)
    return left @ right


def extrapolate(
    history: History, current: tuple[jax.Array, jax.Array], proposal: tuple[jax.Array, jax.Array], restart: jax.Array
) -> tuple[History, jax.Array, jax.Array, jax.Array]:
    """Mix the proposals so that their steps cancel best: (history, spatial, temporal, size of this step)."""
    spatial, temporal = proposal
    weight = (len(spatial) / len(history.rows)) ** 0.5
    sample = weight * spatial[history.rows].astype(jnp.float64)
    squares, directions = jnp.linalg.eigh(sample.T @ sample)
    fresh = restart | (history.length < 2)
    metric = jnp.where(fresh, (directions * jnp.sqrt(jnp.maximum(squares, 0))) @ directions.T, history.metric)
    spatial_step = sample - weight * current[0][history.rows].astype(jnp.float64)
    step = jnp.concatenate([spatial_step.ravel(), (metric @ (temporal - current[1])).ravel()])

    # A step that has doubled shows that the iteration has left the region that the history describes.
    last = history.steps[(history.length - 1) % DEPTH]
    count = jnp.where(restart | (step @ step > 4 * last @ last), 0, history.length)
    slot = count % DEPTH
    history = history._replace(
        spatial=history.spatial.at[slot].set(spatial),
        temporal=history.temporal.at[slot].set(temporal),
        steps=history.steps.at[slot].set(step),
        metric=metric,
        length=count + 1,
    )

    valid = jnp.arange(DEPTH) <= count
    gram = jnp.where(valid & valid[:, None], history.steps @ history.steps.T, 0)
    ridge = jnp.where(valid, 1e-6 * jnp.diag(gram) + 1e-100, 1)
    shares = jnp.linalg.solve(gram + jnp.diag(ridge), valid.astype(gram.dtype))
    shares /= shares.sum()
    # Written as a correction, so that rounding in the shares cannot scale a large mean.
    newest = history.spatial[slot]
    mixed = newest + sum(
        share * (old - newest) for share, old in zip(shares.astype(spatial.dtype), history.spatial, strict=True)
    )
    return history, mixed, jnp.tensordot(shares, history.temporal, 1), jnp.linalg.norm(step)
