"""The twin decoder, and its compiled steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from pyrecon.learning.twin_factors import Factors
from pyrecon.learning.twin_settings import Setting

Weights = Any  # a tree of arrays
Labelled = tuple[Factors, Any, Any]  # with the targets, NaN where unknown, and each snapshot's squared size

_ADAM = optax.scale_by_adam()


class Decoder(nnx.Module):
    def __init__(self, sizes: list[int], rngs: nnx.Rngs) -> None:
        self.layers = nnx.List([nnx.Linear(before, after, rngs=rngs) for before, after in pairwise(sizes)])

    def __call__(self, features: jax.Array, activate: Callable[[jax.Array], jax.Array], depth: jax.Array) -> jax.Array:
        features = activate(self.layers[0](features))
        for index, layer in enumerate(self.layers[1:-1], 1):
            features = jnp.where(index < depth, activate(layer(features)), features)
        return self.layers[-1](features) / features.shape[-1] ** 0.5


@dataclass(frozen=True)
class Architecture:
    """It holds every setting of its width, so that a search compiles it once. A `choice` picks one at run time."""

    inputs: tuple[int, int]  # of the decoders of W and of T
    outputs: tuple[int, int]
    width: int
    depth: int
    activations: tuple[str, ...]

    @classmethod
    def of(cls, factors: Factors, width: int, depth: int, activations: tuple[str, ...]) -> "Architecture":
        inputs = factors.row_features.shape[1], factors.column_features.shape[1]
        return cls(inputs, (factors.rows[0].size, factors.columns[0].size), width, depth, activations)

    def choice(self, setting: Setting) -> np.ndarray:
        return np.array([self.activations.index(setting.activation), setting.depth], np.int32)

    @property
    def weight_count(self) -> int:
        return self.width * (sum(self.inputs) + sum(self.outputs) + 2 * self.depth * self.width)


class TwinDecoder(nnx.Module):
    """Each decoder says how its fine factor differs from the interpolated one."""

    def __init__(self, shape: Architecture, rngs: nnx.Rngs) -> None:
        self.activations = shape.activations
        self.rows, self.columns = (
            Decoder([before, *[shape.width] * shape.depth, after], rngs)
            for before, after in zip(shape.inputs, shape.outputs, strict=True)
        )

    def __call__(self, factors: Factors, choice: jax.Array) -> jax.Array:
        """W Σ Tᵀ, less what the interpolated factors give."""
        functions = [jax.nn.identity if name == "linear" else getattr(jax.nn, name) for name in self.activations]
        activate = partial(jax.lax.switch, choice[0], functions)
        to_rows = self.rows(factors.row_features, activate, choice[1]).reshape(factors.rows.shape)
        to_columns = self.columns(factors.column_features, activate, choice[1]).reshape(factors.columns.shape)
        left = jnp.concatenate([to_rows @ factors.core, factors.rows @ factors.core], axis=-1)
        return left @ jnp.concatenate([factors.columns + to_columns, to_columns], axis=-1).mT


@cache
def skeleton(shape: Architecture) -> tuple[Any, Weights]:
    """The network's structure, and the shapes of its weights."""
    graph, state = nnx.split(nnx.eval_shape(lambda: TwinDecoder(shape, nnx.Rngs(0))))
    return graph, nnx.to_pure_dict(state)


def first_weights(shape: Architecture, seed: int) -> Weights:
    """The last layers are zero, so training starts from cubic splines. NumPy draws them without compiling."""

    def draw(path: tuple, like: Any) -> np.ndarray:
        # Each layer has its own stream, so a setting starts alike in a search and alone.
        rng = np.random.default_rng([seed, path[0].key == "rows", path[-2].key])
        is_hidden = like.ndim == 2 and path[-2].key < shape.depth
        return rng.standard_normal(like.shape, np.float32) * np.float32(is_hidden / like.shape[0] ** 0.5)

    return jax.tree.map_with_path(draw, skeleton(shape)[1])


def first_moments(weights: Weights) -> Any:
    return jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), jax.eval_shape(_ADAM.init, weights))


@partial(jax.jit, static_argnames="shape")
def predict(shape: Architecture, weights: Weights, choice: jax.Array, factors: Factors) -> jax.Array:
    with jax.default_matmul_precision("highest"):
        return nnx.merge(skeleton(shape)[0], weights)(factors, choice)


def _rrmse(shape: Architecture, weights: Weights, choice: jax.Array, data: Labelled) -> jax.Array:
    factors, targets, sizes = data
    known = jnp.isfinite(targets)
    misses = (predict(shape, weights, choice, factors) - jnp.where(known, targets, 0)) * known
    return jnp.sqrt((jnp.square(misses).sum() + 1e-20) / (sizes.sum() + 1e-10))


@partial(jax.jit, static_argnames="shape")
def run_epoch(
    shape: Architecture,
    weights: Weights,
    moments: Any,
    choice: jax.Array,
    rate: jax.Array,
    batches: jax.Array,
    training: Labelled,
    validation: Labelled,
) -> tuple[Weights, Any, jax.Array]:
    """Also returns the training loss, the validation loss, and the loss of the first batch."""

    def step(state: tuple[Weights, Any], batch: jax.Array) -> tuple[tuple[Weights, Any], jax.Array]:
        data = jax.tree.map(lambda array: array[batch], training)
        loss, gradient = jax.value_and_grad(_rrmse, argnums=1)(shape, state[0], choice, data)
        direction, moments = _ADAM.update(gradient, state[1])
        return (optax.apply_updates(state[0], optax.tree.scale(-rate, direction)), moments), loss

    (weights, moments), losses = jax.lax.scan(step, (weights, moments), batches)
    return weights, moments, jnp.stack([losses.mean(), _rrmse(shape, weights, choice, validation), losses[0]])
