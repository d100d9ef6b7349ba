"""Kriging between the points and between the snapshots of a field, blended with splines."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pyrecon.kernels.correction import Correction, Corrector
from pyrecon.methods.problem import Grid
from pyrecon.upscaling.covariance import Covariance
from pyrecon.upscaling.covariance_fit import Sampled, fit_motion
from pyrecon.upscaling.kriging import Stencil, kriging_weights
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline
from pyrecon.upscaling.stencils import ball
from pyrecon.upscaling.traits import SAMPLE, is_stretched, some_snapshots

_RADII = {1: (3.6,), 2: (3.6, 2.6, 1.6), 3: (2.7, 2.2, 1.7)}  # widest first
_LAGGED_RADIUS = 1.7
_FLOPS_PER_VALUE, _FLOPS_ANYWAY = 4e3, 2e9  # what the kriging systems may cost
_HEDGE = 0.4  # the splines' share where kriging expects no gain over them


def between_points(field: Sampled, model: Covariance, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    lattice, times, lag = field.lattice, field.values.shape[-1], 0 if model.motion is None else int(model.period)
    stencil = _affordable_stencil(field, [-lag, lag] if lag else [], 1 + 2 * bool(lag))
    lags = stencil.taps[:, -1]
    spans = [(lag, times - lag, stencil)]
    spans += [(0, lag, stencil.only(lags >= 0)), (times - lag, times, stencil.only(lags <= 0))] if lag else []
    solved = [kriging_weights(field, model, used, lattice.factors[:-1]) for *_, used in spans]
    variance = _on_fine_grid(solved[0][1][stencil.groups], lattice)

    # Splines keep a share that grows as the gain that the model expects over them shrinks.
    sample = field.values[..., : 2 * lag + max(1, SAMPLE // variance.size)]
    apart = -spline(sample, lattice.over(sample.shape[-1]))
    _corrector(field, lattice, stencil, solved[0][0]).add(sample, apart, lag, sample.shape[-1] - lag)
    fluid = ~lattice.refine_mask(field.solid[..., None])[..., 0]
    gain = np.square(apart[fluid][:, lag : sample.shape[-1] - lag]).mean()
    hedge = float(_HEDGE * variance[fluid].mean() / (variance[fluid].mean() + gain + 1e-30))

    fine = spline(hedge * field.values, lattice)
    if any(map(is_stretched, grid.space)):
        # The covariance counts in steps; the splines know what the uneven steps change.
        fine += spline(field.values, lattice, grid)
        fine -= spline(field.values, lattice)
    for (first, last, used), (weights, _) in zip(spans, solved, strict=True):
        _corrector(field, lattice, used, (1 - hedge) * weights).add(field.values, fine, first, last)
    return fine, variance * _local_activity(field)


def between_snapshots(field: Sampled, model: Covariance, grid: Grid) -> tuple[np.ndarray, bool]:
    """Splines in time, and kriging as far as it predicts every second snapshot better than they do."""
    in_time = replace(field.lattice, fine=(*field.lattice.coarse[:-1], field.lattice.fine[-1]))
    fine, times = spline(field.values, in_time, grid), in_time.coarse[-1]
    moving = fit_motion(field, model, 1) if times >= 7 and not is_stretched(grid.times) else None
    if moving is None:
        return fine, False
    stencil = _affordable_stencil(field, [-1, 2], in_time.factors[-1], wide=(0, 1))
    same_grid = replace(in_time, fine=in_time.coarse)

    def gain(values: np.ndarray, splined: np.ndarray, period: float, delay: float) -> np.ndarray:
        """Of kriging over the splines, in all but the first and last interval."""
        weights, _ = kriging_weights(field, replace(moving, period=period), stencil, (1,) * in_time.dims, delay)
        apart = -splined
        _corrector(field, same_grid, stencil, weights).add(values, apart, 1, values.shape[-1] - 2)
        return apart[..., 1 : values.shape[-1] - 2]

    trial = field.values[..., : max(7, min(times, 4 * SAMPLE // field.solid.size))]
    known = np.ascontiguousarray(trial[..., ::2])
    splined = spline(known, same_grid.over(known.shape[-1], 2))[..., 1::2]
    offered = gain(known, splined, 0.5, 0.5)[~field.solid].astype(float)
    needed = (trial[..., 1::2][..., : splined.shape[-1]] - splined)[..., 1:-1][~field.solid].astype(float)
    explained = np.vdot(offered, needed)
    # At twice the step the splines are much worse than at the real one, so only a clear win carries over.
    if (
        explained <= 0
        or np.square(needed - offered).sum() > 0.7 * np.square(needed).sum()
        or np.square(needed).mean() < 1e-3
    ):
        return fine, False
    share, factor = min(1.0, explained / np.vdot(offered, offered)), in_time.factors[-1]
    for phase in range(1, factor):
        new = fine[..., phase::factor]
        new[..., 1 : times - 2] += share * gain(field.values, new, 1.0, phase / factor)
    return fine, True


def _affordable_stencil(field: Sampled, lags: list[int], uses: int, wide: tuple[int, ...] = (0,)) -> Stencil:
    budget = max(_FLOPS_ANYWAY, _FLOPS_PER_VALUE * len(field.values) * math.prod(field.lattice.fine))
    for radius in _RADII[field.lattice.dims]:
        radii = dict.fromkeys(wide, radius) | dict.fromkeys(lags, _LAGGED_RADIUS)
        stencil = Stencil.on(field, ball(len(field.values), field.lattice.coarse[:-1], radii))
        if uses * (stencil.patterns.sum(axis=1) ** 3).sum() <= budget:
            break
    return stencil


def _corrector(field: Sampled, lattice: Lattice, stencil: Stencil, weights: np.ndarray) -> Corrector:
    correction = Correction(
        np.ones(len(field.values)), np.zeros(field.solid.shape), stencil.taps, stencil.groups, weights
    )
    return correction.on(lattice.coarse[:-1], lattice.fine[:-1], lattice.periodic[:-1], lattice.cells)


def _on_fine_grid(per_cell: np.ndarray, lattice: Lattice) -> np.ndarray:
    index, exists = lattice.cell_points()
    per_cell = per_cell.reshape(len(index), -1, index.shape[1])
    fine = np.empty((per_cell.shape[1], math.prod(lattice.fine[:-1])))
    fine[:, index[exists]] = per_cell.swapaxes(0, 1)[:, exists]
    return fine.reshape(-1, *lattice.fine[:-1], 1)


def _local_activity(field: Sampled) -> np.ndarray:
    """The model is the same everywhere, but errors are as large as the small scales nearby."""
    space = tuple(range(1, field.values.ndim - 1))
    sample = some_snapshots(field.values)
    energy = np.square(ndimage.laplace(sample, axes=space), dtype=float).mean(axis=-1, keepdims=True)
    energy = ndimage.gaussian_filter(energy, 1.0, axes=space)
    return spline(energy / (energy.mean(axis=space, keepdims=True) + 1e-30), field.lattice.over(1), cubic=False).clip(0)
