"""Linear and cubic upscaling, and the values that stand in for a solid while it runs."""

import math

import numpy as np

from pyrecon.kernels.resampling import resample_space, resample_time
from pyrecon.methods.interpolation import extend_field, interpolate
from pyrecon.methods.problem import Grid
from pyrecon.upscaling.lattice import Lattice


def spline(values: np.ndarray, lattice: Lattice, grid: Grid | None = None, cubic: bool = True) -> np.ndarray:
    """A new fine array. Without a `grid`, the coarse points are evenly spaced."""
    grid = grid or lattice.in_steps()
    if lattice.refines_time:
        values = resample_time(values, lattice.fine[-1], grid.times, grid.period(-1), cubic)
        if lattice.coarse[:-1] == lattice.fine[:-1]:
            return values
    periods = [grid.period(axis) for axis in range(lattice.dims)]
    return resample_space(values, lattice.fine[:-1], grid.space, periods, cubic, lattice.cells)


def fluid_sources(solid: np.ndarray, grid: Grid) -> np.ndarray:
    """The flat index of the fluid point nearest to each point of a (component, *space) mask."""
    own = np.arange(math.prod(solid.shape[1:]), dtype=float).reshape(solid.shape[1:])
    return extend_field(np.where(solid, np.nan, own), grid, nearest=True).astype(np.int32).reshape(len(solid), -1)


def copy_from_sources(values: np.ndarray, sources: np.ndarray) -> None:
    for rows, source in zip(values.reshape(*sources.shape, -1), sources, strict=True):
        moved = np.flatnonzero(source != np.arange(len(source)))
        rows[moved] = rows[source[moved]]


def extend_into_solid(values: np.ndarray, solid: np.ndarray, grid: Grid) -> None:
    """Give each solid point, in place, the value of the fluid point nearest to it."""
    if not solid.any():
        return
    if solid.shape[-1] == 1:
        sources = fluid_sources(solid[..., 0], grid)
        copy_from_sources(values, np.broadcast_to(sources, (len(values), sources.shape[1])))
    else:
        np.copyto(values, np.nan, where=solid)
        interpolate(values, np.zeros((1,) * values.ndim, bool), grid, nearest=True)
