"""Warm-started SVD and HOSVD: one step of subspace iteration, for use inside `jit` with float64 allowed."""

import math

import jax
import jax.numpy as jnp
import numpy as np

SPARE_MODES = 4  # carried beyond the rank: they speed up convergence, and are ready when the rank grows


def first_probe(length: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal columns to start from, then zeros. The first is constant, to keep a large mean from the rest."""
    columns = rng.standard_normal((length, min(length, width)))
    columns[:, 0] = 1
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
    dtype = tensor.dtype
    bases: list[jax.Array | None] = []
    for axis, (probe, rank) in enumerate(zip(probes, ranks, strict=True)):
        if probe is None:
            bases.append(None)
            continue
        slabs = _slabs(tensor, axis)
        sketch = _multiply(probe.T, slabs)
        cross, gram = (jnp.einsum("aib,ajb->aij", part, sketch).sum(0, dtype=jnp.float64) for part in (slabs, sketch))
        basis, mixing = refine(cross, gram, float(jnp.finfo(dtype).eps))
        core = _multiply((mixing * (jnp.arange(len(mixing)) < rank)).T, sketch)
        tensor = core.reshape(*tensor.shape[:axis], -1, *tensor.shape[axis + 1 :])
        bases.append(basis)
    for axis, kept in reversed(list(enumerate(bases))):
        if kept is not None:
            tensor = _multiply(kept, _slabs(tensor, axis)).reshape(*tensor.shape[:axis], -1, *tensor.shape[axis + 1 :])
    return tensor, bases


def _slabs(tensor: jax.Array, axis: int) -> jax.Array:
    return tensor.reshape(math.prod(tensor.shape[:axis]), tensor.shape[axis], -1)


def _multiply(matrix: jax.Array, slabs: jax.Array) -> jax.Array:
    # A batch of plain products needs no transposition in memory.
    return jnp.broadcast_to(matrix.astype(slabs.dtype), (len(slabs), *matrix.shape)) @ slabs
