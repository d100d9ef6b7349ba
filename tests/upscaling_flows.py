"""Synthetic flows with known values between the grid points, for the upscaling and training tests."""

import numpy as np


def eddies(shape, times, *, drift=0.0, size=5.0, seed=0, count=1000):
    """(component, *space, time) with no divergence. Eddies are `size` points wide, and move `drift` points a snapshot.

    Without a drift the snapshots are unrelated.
    """
    rng = np.random.default_rng(seed)
    waves = rng.standard_normal((count, len(shape))) * rng.gamma(4, 0.25, (count, 1)) / size
    swings = rng.standard_normal(waves.shape)
    swings -= waves * (swings * waves).sum(1, keepdims=True) / (waves**2).sum(1, keepdims=True)
    clock = rng.uniform(0, 2 * np.pi, (count, 1 if drift else times)) - drift * waves[:, :1] * np.arange(times)
    pattern = np.exp(1j * np.indices(shape).reshape(len(shape), -1).T @ waves.T)
    fields = [((pattern * swing) @ np.exp(1j * clock)).real for swing in swings.T]
    return np.reshape(fields, (len(shape), *shape, times)) / count**0.5


def wake(shape=(25, 17), times=60):
    """Two periodic components with detail that no coarse grid resolves."""
    x, y, t = np.meshgrid(*map(np.arange, (*shape, times)), indexing="ij")
    envelope, phase = np.exp(-(((y - shape[1] / 2) / 4) ** 2)), 0.5 * x - 0.47 * t
    return np.stack(
        [1 + envelope * np.sin(phase) * np.cos(1.1 * y), envelope * (np.cos(phase) + np.sin(2 * phase) / 3)]
    )


def every(field, factor):
    return field[(slice(None), *[slice(None, None, factor)] * (field.ndim - 2))]


def cell_means(field, factor):
    components, nx, ny, times = field.shape
    return field.reshape(components, nx // factor, factor, ny // factor, factor, times).mean(axis=(2, 4))


def miss(result, truth):
    return np.sqrt(np.nanmean((np.asarray(result.data) - truth) ** 2))
