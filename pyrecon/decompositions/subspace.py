"""Warm-started SVD and HOSVD: one step of subspace iteration, for use inside `jit` with float64 allowed."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pyrecon.decompositions.sampled import sampled_modes

SPARE_MODES = 4  # carried beyond the rank: they speed up convergence, and are ready when the rank grows


class Modes(NamedTuple):
    """Of one axis, in float64."""

    probe: jax.Array  # (length, width): the leading singular vectors as far as they are known
    factor: jax.Array  # (length, capacity): spans the kept ones
    metric: jax.Array  # (capacity, capacity): gives a change of the factor its size in the data


def first_modes(tensor: np.ndarray, axis: int, width: int, capacity: int, rng: np.random.Generator) -> Modes:
    length = tensor.shape[axis]
    probe = np.pad(sampled_modes(tensor, axis, min(width, length), rng), ((0, 0), (0, max(width - length, 0))))
    return Modes(*jax.device_put((probe, np.zeros((length, capacity)), np.zeros((capacity, capacity)))))


def refine(modes: Modes, cross: jax.Array, gram: jax.Array, rank: jax.Array, eps: float) -> tuple[Modes, jax.Array]:
    """From P = Y·probe, `cross` = YᵀP and `gram` = PᵀP: better modes, and M with Y ≈ P·M·factorᵀ.

    That is the truncated SVD of Y projected on P's columns. `eps` is the precision that the products were summed in.
    The new factor is turned to lie nearest to the old one, so that the two can be compared and mixed.
    """
    whitening = _whitening(gram, eps)
    basis, strengths, right = jnp.linalg.svd(cross @ whitening, full_matrices=False)
    capacity = modes.factor.shape[1]
    kept = jnp.arange(capacity) < rank
    factor, weights = basis[:, :capacity] * kept, strengths[:capacity] * kept
    outer, _, inner = jnp.linalg.svd(factor.T @ modes.factor)
    turn = outer @ inner
    weighted = weights[:, None] * turn
    # The probe steps by YᵀY less half the weakest square, which shrinks the unwanted modes twice as fast.
    shifts = jnp.where(strengths > 0, strengths[-1] ** 2 / (2 * strengths), 0)
    probe = basis - modes.probe @ (whitening @ right.T * shifts)
    probe = jnp.pad(probe, ((0, 0), (0, len(gram) - len(strengths))))
    return Modes(probe, factor @ turn, turn.T @ weighted), whitening @ right[:capacity].T @ weighted


def _whitening(gram: jax.Array, eps: float) -> jax.Array:
    """Gram-Schmidt in order, so that rounding in weak columns never disturbs strong ones."""

    def add_column(index: int, whitening: jax.Array) -> jax.Array:
        column = (jnp.arange(len(gram)) == index) - whitening @ (whitening.T @ gram[:, index])
        square = column @ gram @ column
        independent = square > math.sqrt(eps) * gram[index, index]
        return whitening.at[:, index].set(jnp.where(independent, column * jax.lax.rsqrt(square), 0))

    return jax.lax.fori_loop(0, len(gram), add_column, jnp.zeros_like(gram))


def compress(
    tensor: jax.Array, mixing: jax.Array, modes: Mapping[int, Modes], ranks: jax.Array
) -> tuple[jax.Array, dict[int, Modes]]:
    """The core of tensor·mixing on refined `modes` of some leading axes. `mixing` waits until the tensor is small."""
    mixing = mixing.astype(tensor.dtype)
    refined: dict[int, Modes] = {}
    for axis, old in modes.items():
        sketch = partner = _multiply(old.probe.T, tensor, axis)
        if not refined:
            sketch = sketch @ mixing
            partner = sketch @ mixing.T
        cross, gram = _products(tensor, partner, axis), _products(sketch, sketch, axis)
        refined[axis], to_core = refine(old, cross, gram, ranks[axis], float(jnp.finfo(tensor.dtype).eps))
        tensor = _multiply(to_core.T, sketch, axis)
    return tensor if refined else tensor @ mixing, refined


def expand(core: jax.Array, factors: Mapping[int, jax.Array]) -> jax.Array:
    # The first axis comes last, where the product is largest and its rows are longest.
    for axis in sorted(factors, reverse=True):
        core = _multiply(factors[axis], core, axis)
    return core


def _slabs(tensor: jax.Array, axis: int) -> jax.Array:
    return tensor.reshape(math.prod(tensor.shape[:axis]), tensor.shape[axis], -1)


def _products(left: jax.Array, right: jax.Array, axis: int) -> jax.Array:
    return jnp.einsum("aib,ajb->aij", _slabs(left, axis), _slabs(right, axis)).sum(0, dtype=jnp.float64)


def _multiply(matrix: jax.Array, tensor: jax.Array, axis: int) -> jax.Array:
    # A batch of plain products needs no transposition in memory.
    slabs = _slabs(tensor, axis)
    product = jnp.broadcast_to(matrix.astype(slabs.dtype), (len(slabs), *matrix.shape)) @ slabs
    return product.reshape(*tensor.shape[:axis], -1, *tensor.shape[axis + 1 :])
