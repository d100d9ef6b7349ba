"""Series for the tests of bases."""

import numpy as np
from scipy import ndimage


def low_rank_flow(space=(13, 11), times=80, rank=6, noise=0.01, components=2, dtype=np.float64, seed=0):
    """(noisy, clean). The modes are white in space, so nothing but a basis can find them."""
    rng = np.random.default_rng(seed)
    modes = rng.standard_normal((components, *space, rank)) * 0.7 ** np.arange(rank)
    clean = 3 + rng.standard_normal((components, *space, 1)) + modes @ rng.standard_normal((rank, times))
    return (clean + noise * rng.standard_normal(clean.shape)).astype(dtype), clean


def with_gaps(data, share=0.4, seed=1):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)


def smooth_noise(space=(24, 20), times=60, components=2, dtype=np.float64, seed=0):
    """Independent smooth snapshots, which a few modes cannot describe."""
    white = np.random.default_rng(seed).standard_normal((components, *space, times))
    return (10 * ndimage.gaussian_filter(white, [0, *[1.5] * len(space), 0], mode="wrap")).astype(dtype)
