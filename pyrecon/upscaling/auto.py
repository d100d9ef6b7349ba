"""The default upscaling: kriging with a covariance fitted to the coarse data, or else cubic splines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from pyrecon.kernels.resampling import resample_time
from pyrecon.methods.problem import Grid, Progress
from pyrecon.upscaling.covariance import Covariance
from pyrecon.upscaling.covariance_fit import Sampled, find_vector, fit_in_space, fit_motion, motion_helps
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.mean_pattern import add_multiples, lacking_share
from pyrecon.upscaling.prediction import between_points, between_snapshots
from pyrecon.upscaling.splines import spline
from pyrecon.upscaling.traits import is_ragged, is_resolved, is_stretched, some_snapshots, step_size, telling_lag


@dataclass(frozen=True)
class Estimate:
    values: np.ndarray
    variance: np.ndarray  # of the error at new points: (component, *space, 1)
    notes: set[str]  # what the estimate drew on


def upscale_auto(
    values: np.ndarray, solid: np.ndarray, lattice: Lattice, grid: Grid, report: Callable[[Progress], None]
) -> Estimate:
    """`values` has no NaN: its solid holds copies of the fluid."""
    if min(lattice.coarse[:-1]) == 1 < max(lattice.coarse[:-1]):
        return _without_flat_axes(values, solid, lattice, grid, report)
    if not lattice.is_whole:
        return _through_whole_factors(values, solid, lattice, grid, report)
    if solid.shape[-1] > 1 or max(lattice.coarse[:-1]) == 1 or any(map(is_ragged, grid.space)):
        return _splines(values, lattice, grid)
    solid = np.broadcast_to(solid[..., 0], values.shape[:-1])
    mean = values.mean(axis=-1, keepdims=True, dtype=np.float64)
    level = mean.mean(axis=tuple(range(1, mean.ndim)), keepdims=True)
    sizes = np.array([step_size(component[None]) or 1.0 for component in values]).reshape(level.shape)
    steady = Sampled((mean - level) / sizes, solid, lattice.over(1))
    unsteady = Sampled(values - mean.astype(values.dtype), solid, lattice)
    np.divide(unsteady.values, sizes.astype(values.dtype), out=unsteady.values)
    lacking = lacking_share(steady.values, unsteady.values)
    add_multiples(unsteady.values, steady.values, lacking)

    mean_part = _krige(steady, replace(grid, axes=(*grid.space, grid.times[:1])), lambda progress: None)
    estimate = _krige(unsteady, grid, report)
    if lattice.refines_time:
        lacking = resample_time(lacking, lattice.fine[-1], grid.times, grid.period(-1), cubic=True)
    add_multiples(estimate.values, mean_part.values, -lacking)
    np.multiply(estimate.values, sizes.astype(values.dtype), out=estimate.values)
    np.add(estimate.values, (mean_part.values * sizes + level).astype(values.dtype), out=estimate.values)
    return Estimate(
        estimate.values, (estimate.variance + mean_part.variance) * sizes**2, estimate.notes | mean_part.notes
    )


def time_variance(values: np.ndarray, lattice: Lattice, grid: Grid) -> np.ndarray | float:
    """What new snapshots add to the error: at each point, the mean gap between two orders of interpolation."""
    if not lattice.refines_time:
        return 0.0
    halves = replace(lattice.over(lattice.coarse[-1], 2), fine=(*lattice.coarse[:-1], 2 * lattice.coarse[-1] - 1))
    once = replace(grid, periodic=halves.periodic)
    apart = (spline(values, halves, once) - spline(values, halves, once, cubic=False))[..., 1::2]
    half_way = spline(np.square(apart, dtype=float).mean(axis=-1, keepdims=True), lattice.over(1), grid, cubic=False)
    phase = lattice.places(-1) % 1
    return half_way.clip(0) * (4 * phase * (1 - phase)) ** 2


def _without_flat_axes(
    values: np.ndarray, solid: np.ndarray, lattice: Lattice, grid: Grid, report: Callable[[Progress], None]
) -> Estimate:
    flat = tuple(1 + axis for axis in range(lattice.dims) if lattice.coarse[axis] == 1)
    kept = itemgetter(*(axis for axis in range(lattice.dims + 1) if axis + 1 not in flat))
    thin = Lattice(kept(lattice.coarse), kept(lattice.fine), kept(lattice.periodic), lattice.cells)
    found = upscale_auto(values.squeeze(flat), solid.squeeze(flat), thin, Grid(kept(grid.axes), thin.periodic), report)
    return Estimate(np.expand_dims(found.values, flat), np.expand_dims(found.variance, flat), found.notes)


def _through_whole_factors(
    values: np.ndarray, solid: np.ndarray, lattice: Lattice, grid: Grid, report: Callable[[Progress], None]
) -> Estimate:
    whole = Lattice.by_factors(lattice.coarse, lattice.factors, lattice.periodic, lattice.cells)
    whole = replace(whole, fine=(*whole.fine[:-1], lattice.fine[-1]))
    found = upscale_auto(values, solid, whole, grid, report)
    # Only the gain over the splines is moved between the grids, so that nothing is lost on the way.
    np.subtract(found.values, spline(values, whole, grid), out=found.values)
    onward = replace(lattice, coarse=whole.fine)
    gain = spline(found.values, onward)
    gain += spline(values, lattice, grid)
    return Estimate(gain, spline(found.variance, onward.over(1), cubic=False).clip(0), found.notes)


def _splines(values: np.ndarray, lattice: Lattice, grid: Grid) -> Estimate:
    """With no model, the gap between two orders of interpolation stands for the error."""
    sample = some_snapshots(values)
    cubic, linear = (spline(sample, lattice.over(sample.shape[-1]), grid, cubic) for cubic in (True, False))
    return Estimate(
        spline(values, lattice, grid), np.square(cubic - linear, dtype=float).mean(-1, keepdims=True), set()
    )


def _krige(field: Sampled, grid: Grid, report: Callable[[Progress], None]) -> Estimate:
    parts = []
    for chosen, along, factors in _independent_parts(field):
        part = replace(field, values=field.values[chosen], solid=field.solid[chosen])
        size = step_size(part.values)
        model = None
        if size and not all(map(is_resolved, part.values)):
            np.divide(part.values, size, out=part.values)
            model = fit_in_space(part, along, factors)
        else:
            size = 1.0
        found = _splines(part.values, part.lattice, grid) if model is None else _apply(part, model, grid)
        np.multiply(found.values, size, out=found.values)
        parts.append(replace(found, variance=found.variance * size**2))
        report(Progress("kriging", chosen.stop, len(field.values)))
    if len(parts) == 1:
        return parts[0]
    values, variance = (np.concatenate([getattr(part, name) for part in parts]) for name in ("values", "variance"))
    return Estimate(values, variance, set.union(*(part.notes for part in parts)))


def _independent_parts(field: Sampled) -> Iterator[tuple[slice, tuple[int, ...], np.ndarray | None]]:
    vector, component = find_vector(field), 0
    while component < len(field.values):
        part = vector if vector and vector[0].start == component else (slice(component, component + 1), (), None)
        yield part
        component = part[0].stop


def _apply(field: Sampled, model: Covariance, grid: Grid) -> Estimate:
    notes = {"spectrum", "divergence"} if model.along else {"spectrum"}
    lattice, steady_clock = field.lattice, not is_stretched(grid.times)
    moving = fit_motion(field, model, telling_lag(field.values)) if steady_clock and lattice.coarse[-1] > 2 else None
    if moving is not None and motion_helps(field, moving):
        model = replace(moving, period=moving.period * lattice.factors[-1])
        notes.add("advection")
    if lattice.refines_time:
        values, advected = between_snapshots(field, model, grid)
        notes |= {"advection"} if advected else set()
        field = Sampled(values, field.solid, lattice.over(lattice.fine[-1]))
    if lattice.coarse[:-1] == lattice.fine[:-1]:
        return Estimate(field.values, np.zeros((*field.solid.shape, 1)), notes)
    return Estimate(*between_points(field, model, grid), notes)
