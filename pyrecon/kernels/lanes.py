"""The padding and alignment that the vector kernels expect."""

import _pyrecon
import numpy as np

LANES: int = _pyrecon.LANES


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, which lets JAX use it without a copy."""
    size = int(np.prod(shape)) * dtype.itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
