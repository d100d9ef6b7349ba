"""Linear and nearest-point filling: within each snapshot, and across time where a snapshot has nothing."""

import numpy as np

from pyrecon.kernels.filling import fill_in_space, fill_in_time
from pyrecon.methods.problem import Grid

_WRAP_POINTS = 32  # copied across the seam of a periodic axis
_WRAPPED_VALUES = 1 << 22  # the most that are copied at a time


def interpolate(values: np.ndarray, solid: np.ndarray, grid: Grid, nearest: bool = False) -> None:
    """Fill every NaN outside the solid, in place."""
    if _fill_snapshots(values, solid, grid, nearest):
        return
    fill_in_time(values, grid.times, grid.period(-1), nearest)
    if solid.shape[-1] > 1:
        # A moving body can uncover a point in missing snapshots alone.
        _fill_snapshots(values, solid, grid, nearest)


def extend_field(field: np.ndarray, grid: Grid, nearest: bool = False) -> np.ndarray:
    """A (component, *space) field with its NaN, solids included, interpolated."""
    snapshot = np.array(field[..., None], order="C")
    _fill_snapshots(snapshot, np.zeros((1,) * snapshot.ndim, bool), grid, nearest)
    return snapshot[..., 0]


def _fill_snapshots(values: np.ndarray, solid: np.ndarray, grid: Grid, nearest: bool) -> bool:
    if not any(grid.periodic[:-1]):
        return fill_in_space(values, solid, grid.space, nearest)
    margins = [min(len(at), _WRAP_POINTS) if grid.period(axis) else 0 for axis, at in enumerate(grid.space)]
    axes = []
    for axis, (at, margin) in enumerate(zip(grid.space, margins, strict=True)):
        turns, index = np.divmod(np.arange(-margin, len(at) + margin), len(at))
        axes.append(at[index] + turns * grid.period(axis))
    padding = [(0, 0), *((margin, margin) for margin in margins), (0, 0)]
    inside = (slice(None), *(slice(margin, -margin or None) for margin in margins))
    solid = np.broadcast_to(solid, values.shape)
    step = max(1, _WRAPPED_VALUES // values[..., 0].size)
    complete = True
    for start in range(0, values.shape[-1], step):
        part = (..., slice(start, start + step))
        wrapped = np.ascontiguousarray(np.pad(values[part], padding, mode="wrap"))
        complete &= fill_in_space(wrapped, np.pad(solid[part], padding, mode="wrap"), axes, nearest)
        values[part] = wrapped[inside]
    return complete
