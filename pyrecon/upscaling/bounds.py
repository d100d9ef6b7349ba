"""Keeps a result within its bounds."""

import math

import numpy as np


def clip(fine: np.ndarray, bounds: np.ndarray) -> None:
    """`bounds` is (component, 2)."""
    for field, (low, high) in zip(fine, bounds.tolist(), strict=True):
        if math.isfinite(low) or math.isfinite(high):
            np.clip(field, _rounded(low, field.dtype, np.inf), _rounded(high, field.dtype, -np.inf), out=field)


def _rounded(limit: float, dtype: np.dtype, inward: float) -> np.floating:
    """The nearest float32 can lie just outside."""
    nearest = dtype.type(limit)
    is_inside = float(nearest) >= limit if inward > 0 else float(nearest) <= limit
    return nearest if is_inside else np.nextafter(nearest, dtype.type(inward))
