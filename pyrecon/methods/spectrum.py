"""The space-time cross-spectrum of a (component, *space, time) block, for use inside `jit`."""

import jax
import jax.numpy as jnp
import numpy as np

Matrix = list[list[jax.Array]]  # one array over the frequencies per pair of components

_TIME_WIDTH = 0.015  # of the frequencies
_SPACE_WIDTH = 0.012


def transform(block: jax.Array) -> jax.Array:
    # XLA transforms at most three axes at once.
    coefficients = jnp.fft.rfftn(block, axes=range(1, block.ndim)[-3:])
    return jnp.fft.fft(coefficients, axis=1) if block.ndim == 5 else coefficients


def invert(coefficients: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    coefficients = jnp.fft.ifft(coefficients, axis=1) if len(shape) == 5 else coefficients
    return jnp.fft.irfftn(coefficients, shape[1:][-3:], axes=range(1, len(shape))[-3:])


def estimate(block: jax.Array) -> Matrix:
    """The periodogram, smoothed by a Gaussian at least one bin wide. Its mean is the variance."""
    window = jnp.ones((), block.dtype) / block[0].size
    for axis, length in enumerate(block.shape[1:], start=1):
        width = max(1 / length, _TIME_WIDTH if axis == block.ndim - 1 else _SPACE_WIDTH)
        # The transform of a sampled Gaussian, so that the smoothed spectrum stays positive.
        kernel = np.exp(-0.5 * (np.fft.fftfreq(length) / width) ** 2)
        taper = np.fft.fft(kernel / kernel.sum()).real.astype(block.dtype)
        window = window * taper.reshape(-1, *[1] * (block.ndim - 1 - axis))
    coefficients = transform(block)
    pairs = [(i, j) for i in range(len(block)) for j in range(i + 1)]
    products = jnp.stack([coefficients[i] * coefficients[j].conj() for i, j in pairs])
    lower = dict(zip(pairs, transform(invert(products, block.shape) * window), strict=True))
    return [[lower[i, j] if i >= j else lower[j, i].conj() for j in range(len(block))] for i in range(len(block))]


def inverse(spectrum: Matrix, floor: jax.Array) -> Matrix:
    """(spectrum + floor)⁻¹ at each frequency. Written out, since LAPACK is slow on millions of tiny matrices."""
    size = len(spectrum)
    rows = [[entry + floor * (i == j) for j, entry in enumerate(row)] for i, row in enumerate(spectrum)]
    for k in range(size):
        pivot = 1 / jnp.maximum(rows[k][k].real, floor)
        rows[k] = [pivot if j == k else entry * pivot for j, entry in enumerate(rows[k])]
        for i in set(range(size)) - {k}:
            factor = rows[i][k]
            rows[i] = [(0 if j == k else rows[i][j]) - factor * rows[k][j] for j in range(size)]
    return rows


def apply(matrix: Matrix, block: jax.Array) -> jax.Array:
    coefficients = transform(block)
    mixed = [sum(entry * part for entry, part in zip(row, coefficients, strict=True)) for row in matrix]
    return invert(jnp.stack(mixed), block.shape)
