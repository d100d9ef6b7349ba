"""Seeded series and gaps for the tests of repair."""

import numpy as np
from scipy import ndimage

SHAPE = (2, 24, 20, 48)  # most tests share it, and so its compiled code


def turbulence(shape=SHAPE, seed=0, dtype=np.float32):
    """Smooth random structures that drift along the first axis and slowly change, on a sheared mean."""
    components, *space, times = shape
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((components, space[0] + times, *space[1:], times))
    smooth = ndimage.gaussian_filter(noise, [0, *[2] * len(space), 1.5], mode="wrap")
    field = np.stack([smooth[:, times - t : times - t + space[0], ..., t] for t in range(times)], axis=-1)
    mean = np.tanh(np.linspace(-2, 2, space[-1]))[:, None]
    return (field / field.std() + mean + 0.01 * rng.standard_normal(shape)).astype(dtype)


def low_rank(shape=SHAPE, rank=4, seed=0, dtype=np.float32):
    """Of that rank along every axis, and rough, so that interpolation is of no use."""
    rng = np.random.default_rng(seed)
    tensor = rng.standard_normal([min(rank, length) for length in shape])
    for length in shape:
        tensor = np.tensordot(tensor, np.linalg.qr(rng.standard_normal((length, len(tensor))))[0], (0, 1))
    return np.ascontiguousarray(tensor / tensor.std(), dtype)


def gaps(shape=SHAPE, kind="random", seed=1):
    noise = np.random.default_rng(seed).standard_normal(shape[1:])
    if kind == "mixed":
        return np.logical_or.reduce([gaps(shape, one, seed + i) for i, one in enumerate(KINDS[1:])]) | (noise > 1)
    if kind == "patches":
        noise = ndimage.gaussian_filter(noise, [2] * (noise.ndim - 1) + [0], mode="wrap")
    lost = {
        "random": noise < np.quantile(noise, 0.4),
        "patches": noise < np.quantile(noise, 0.15),
        "snapshots": np.arange(shape[-1]) % 11 == 5,
        "sensors": noise[..., :1] < np.quantile(noise[..., :1], 0.05),
    }[kind]
    return np.broadcast_to(lost, shape)


KINDS = ("random", "patches", "snapshots", "sensors")


def damaged(truth, kind="random"):
    return np.where(gaps(truth.shape, kind), np.nan, truth)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def gap_error(truth, result):
    return rms((np.asarray(result.data) - truth)[np.asarray(result.filled)])
