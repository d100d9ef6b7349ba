"""Truncated SVD and HOSVD of complete arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pyrecon.decompositions.precision import full_precision


@dataclass(frozen=True)
class Truncation:
    """Keep at most `rank` modes, and only those with σ/σ₁ above `tol`."""

    rank: int | None = None
    tol: float | None = None

    def modes_kept(self, singular_values: np.ndarray) -> int:
        above = len(singular_values) if self.tol is None else np.sum(singular_values > self.tol * singular_values[0])
        return max(1, min(int(above), self.rank or len(singular_values)))


@dataclass(frozen=True)
class SVD:
    """matrix ≈ spatial_modes · diag(singular_values) · temporal_modesᵀ, with orthonormal columns in both."""

    spatial_modes: np.ndarray
    singular_values: np.ndarray
    temporal_modes: np.ndarray
    spectrum: np.ndarray  # all singular values, the discarded ones too

    @property
    def rank(self) -> int:
        return len(self.singular_values)

    @property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.spatial_modes, self.temporal_modes

    @property
    def core(self) -> np.ndarray:
        return np.diag(self.singular_values)

    def reconstruct(self) -> np.ndarray:
        return _expand(self.core, self.factors)


@dataclass(frozen=True)
class HOSVD:
    """tensor ≈ core multiplied along each axis by that axis's factor, whose columns are orthonormal."""

    core: np.ndarray
    factors: tuple[np.ndarray, ...]
    spectrum: tuple[np.ndarray, ...]  # per axis, all singular values, the discarded ones too

    @property
    def rank(self) -> tuple[int, ...]:
        return self.core.shape

    @property
    def singular_values(self) -> tuple[np.ndarray, ...]:
        return tuple(values[:kept] for values, kept in zip(self.spectrum, self.rank, strict=True))

    @property
    def temporal_modes(self) -> np.ndarray:
        return self.factors[-1]

    @property
    def spatial_modes(self) -> np.ndarray:
        """The fields that go with the temporal modes, along the last axis. They carry the amplitudes."""
        return _expand(self.core, (*self.factors[:-1], np.eye(self.rank[-1], dtype=self.core.dtype)))

    def reconstruct(self) -> np.ndarray:
        return _expand(self.core, self.factors)


def truncated_svd(matrix: np.ndarray, truncation: Truncation) -> SVD:
    wide = matrix.shape[0] < matrix.shape[1]
    with full_precision():
        on_device = jnp.asarray(matrix)
        basis, spectrum = map(np.array, _axis_basis(on_device, axis=int(not wide)))
        rank = truncation.modes_kept(spectrum)
        short = _fix_signs(basis[:, :rank])
        long = np.array(_partner_modes(on_device, short, wide))
    return SVD(short if wide else long, spectrum[:rank], long if wide else short, spectrum)


def truncated_hosvd(tensor: np.ndarray, truncations: Sequence[Truncation]) -> HOSVD:
    factors, spectra = [], []
    with full_precision():
        on_device = jnp.asarray(tensor)
        for axis, truncation in enumerate(truncations):
            basis, spectrum = map(np.array, _axis_basis(on_device, axis))
            factors.append(_fix_signs(basis[:, : truncation.modes_kept(spectrum)]))
            spectra.append(spectrum)
        core = np.array(_multiply_axes(on_device, [factor.T for factor in factors]))
    return HOSVD(core, tuple(factors), tuple(spectra))


def _fix_signs(modes: np.ndarray) -> np.ndarray:
    """Each mode's largest entry is made positive, so that the sign is the same on every machine."""
    return modes * np.sign(modes[np.abs(modes).argmax(axis=0), np.arange(modes.shape[1])])


def _expand(core: np.ndarray, factors: Sequence[np.ndarray]) -> np.ndarray:
    with full_precision():
        return np.array(_multiply_axes(core, list(factors)))


@partial(jax.jit, static_argnames="axis")
def _axis_basis(tensor: jax.Array, axis: int) -> tuple[jax.Array, jax.Array]:
    """Left singular vectors and singular values of one unfolding."""
    unfolding = jnp.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1).astype(jnp.float64)
    if len(unfolding) > unfolding.shape[1]:
        basis, spectrum, _ = jnp.linalg.svd(unfolding, full_matrices=False)
    elif tensor.dtype == jnp.float64:
        basis, spectrum, _ = jnp.linalg.svd(jnp.linalg.qr(unfolding.T, mode="r").T)
    else:
        # A float64 Gram matrix resolves 1e-8 of σ₁, which is finer than float32 data, and is much quicker.
        squares, basis = jnp.linalg.eigh(unfolding @ unfolding.T)
        basis, spectrum = basis[:, ::-1], jnp.sqrt(jnp.maximum(squares[::-1], 0))
    return basis.astype(tensor.dtype), spectrum.astype(tensor.dtype)


@partial(jax.jit, static_argnames="wide")
def _partner_modes(matrix: jax.Array, modes: jax.Array, wide: bool) -> jax.Array:
    # QR, not division by σ, so that the weakest modes stay orthonormal.
    partners, triangle = jnp.linalg.qr(((matrix.T if wide else matrix) @ modes).astype(jnp.float64))
    return (partners * jnp.where(jnp.diag(triangle) < 0, -1, 1)).astype(matrix.dtype)


@jax.jit
def _multiply_axes(tensor: jax.Array, matrices: list[jax.Array]) -> jax.Array:
    # Each product takes the first axis and leaves it last, so nothing is transposed in memory.
    for matrix in matrices:
        tensor = jnp.tensordot(tensor, matrix, (0, 1))
    return tensor
