"""What every method's result obeys: the bounds, and the means of the coarse cells."""

import numpy as np

from pyrecon.upscaling.lattice import Lattice

_VALUES_AT_ONCE = 1 << 22


def conserve(fine: np.ndarray, coarse: np.ndarray, solid: np.ndarray, lattice: Lattice, bounds: np.ndarray) -> None:
    """Shift the fluid parts of each cell to its mean, and flatten them as far as the (component, 2) bounds need.

    Both arrays have the same snapshots, and the factors are whole.
    """
    split = [size for pair in zip(lattice.coarse[:-1], lattice.factors, strict=False) for size in pair]
    parts = tuple(range(1, len(split), 2))
    solid = np.broadcast_to(solid, (*fine.shape[:-1], solid.shape[-1]))
    step = max(1, _VALUES_AT_ONCE * split[0] // fine[0].size)
    for field, means, inside, (low, high) in zip(fine, coarse, solid, bounds, strict=True):
        for rows in (slice(start, start + step) for start in range(0, split[0], step)):
            cells, fluid = field.reshape(*split, -1)[rows], ~inside.reshape(*split, -1)[rows]
            mean = np.expand_dims(means[rows], parts)
            cells -= mean
            cells *= fluid
            cells -= cells.sum(parts, keepdims=True) / np.maximum(fluid.sum(parts, keepdims=True), 1)
            cells *= fluid
            if np.isfinite([low, high]).any():
                with np.errstate(divide="ignore", invalid="ignore"):
                    above = (high - mean) / np.abs(cells.max(parts, keepdims=True))
                    below = (mean - low) / np.abs(cells.min(parts, keepdims=True))
                cells *= np.nan_to_num(np.fmin(above, below)).clip(0, 1)
            cells += mean


def clip(fine: np.ndarray, bounds: np.ndarray) -> None:
    for field, (low, high) in zip(fine, bounds, strict=True):
        if np.isfinite([low, high]).any():
            # The nearest float32 can lie just outside.
            low, high = (
                edge if sign * float(edge) >= sign * limit else np.nextafter(edge, field.dtype.type(sign * np.inf))
                for limit, sign in ((low, 1), (high, -1))
                for edge in [field.dtype.type(limit)]
            )
            np.clip(field, low, high, out=field)
