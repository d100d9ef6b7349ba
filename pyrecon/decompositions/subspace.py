"""Warm-started SVD and HOSVD: one step of subspace iteration, for use inside `jit` with float64 allowed."""

import math

import jax
import jax.numpy as jnp
import numpy as np

SPARE_MODES = 4  # carried beyond the rank: they speed up convergence, and are ready when the rank grows


def first_probe(length: int, width: int, rng: np.random.Generator, known: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal columns to start from, then zeros. The first is constant, to keep a large mean from the rest."""
    columns = rng.standard_normal((length, min(length, width)))
    known = np.ones((length, 1)) if known is None else known[:length, : columns.shape[1]]
    columns[:, : known.shape[1]] = known
    return np.pad(np.linalg.qr(columns)[0], ((0, 0), (0, width - columns.shape[1])))


def refine(cross: jax.Array, gram: jax.Array, eps: float) -> tuple[jax.Array, jax.Array]:
    """From P = Y·probe, `cross` = YᵀP and `gram` = PᵀP: a better basis V, and M with Y ≈ P·M·Vᵀ.

    That is the SVD of Y projected on P's columns. `eps` is the precision that the products were summed in.
    """
    width = len(gram)

    # Gram-Schmidt in order, so that rounding in weak columns never disturbs strong ones.
    def add_column(index: int, whitening: jax.Array) -> jax.Array:
        column = (jnp.arange(width) == index) - whitening @ (whitening.T @ gram[:, index])
        square = column @ gram @ column
        independent = square > math.sqrt(eps) * gram[index, index]
        return whitening.at[:, index].set(jnp.where(independent, column * jax.lax.rsqrt(square), 0))

    whitening = jax.lax.fori_loop(0, width, add_column, jnp.zeros_like(gram))
    basis, strengths, rotation = jnp.linalg.svd(cross @ whitening, full_matrices=False)
    padding = ((0, 0), (0, width - len(strengths)))
    return jnp.pad(basis, padding), jnp.pad(whitening @ rotation.T * strengths, padding)


def truncate_axes(
    tensor: jax.Array, probes: list[jax.Array | None], ranks: jax.Array
) -> tuple[jax.Array, list[jax.Array | None]]:
    """Project each leading axis that has a probe on its strongest modes. Returns the improved probes too."""
    bases: list[jax.Array | None] = []
    # Each step takes the first axis and leaves it last, so that products need no transposition.
    for probe, rank in zip(probes, ranks, strict=True):
        if probe is None:
            tensor, basis = jnp.moveaxis(tensor, 0, -1), None
        else:
            unfolding = tensor.reshape(len(tensor), -1).astype(jnp.float64)
            sketch = unfolding.T @ probe
            cross = unfolding @ sketch
            basis, mixing = refine(cross, sketch.T @ sketch, float(np.finfo(np.float64).eps))
            tensor = (sketch @ (mixing * (jnp.arange(len(mixing)) < rank))).reshape(*tensor.shape[1:], -1)
        bases.append(basis)
    for basis in reversed(bases):
        tensor = jnp.moveaxis(tensor, -1, 0) if basis is None else jnp.tensordot(basis, tensor, (1, tensor.ndim - 1))
    return tensor, bases
