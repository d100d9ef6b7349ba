"""`pyrecon.upscale`."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.choices import UPSCALE_METHODS, UPSCALE_STARTS
from pyrecon.api.chunked.dispatch import lazy_if_dask
from pyrecon.api.coarse import Coarse, read_solid, take_coarse
from pyrecon.api.devices import on_device
from pyrecon.api.fine_series import fine_coordinates, fine_series
from pyrecon.api.grids import make_grid
from pyrecon.api.loop_options import given_ranks, loop_settings, warn_unless_converged
from pyrecon.api.progress import reporting
from pyrecon.api.refinement import check_room, make_bounds, make_lattice
from pyrecon.api.series import open_series
from pyrecon.api.upscaled import Outcome, Upscaled
from pyrecon.errors import InputError
from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.methods.loop_settings import LoopSettings
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_DRAWS_ON = {"spectrum": "the data's spectrum", "divergence": "its small divergence", "advection": "advection"}


@lazy_if_dask
def upscale(
    data: Any,
    factor: Any = None,
    method: str = "auto",
    *,
    shape: Any = None,
    time_factor: int = 1,
    centering: str = "node",
    bounds: Any = None,
    rank: int | Sequence[int] | None = None,
    init: str = "linear",
    criterion: str = "relative",
    tol: float | None = None,
    max_iter: int = 200,
    axes: str | None = None,
    coords: Any = None,
    periodic: str | Iterable[str] | None = None,
    solid: Any = None,
    variables: Sequence[str] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
    output_folder: str | os.PathLike[str] | None = None,
) -> Upscaled:
    """Put a gridded series on a finer grid, by a `factor` or to a `shape`, and add snapshots by a `time_factor`.

    factor, shape: one number for all space axes, one for each, or some by name, such as {"x": 4}.
    method: "auto" or "kriging", "cubic", "linear", "svd" or "hosvd".
    centering: "node" turns n points into (n − 1)·factor + 1; "cell" turns n cells into n·factor and keeps their means.
    bounds: (low, high) for the new values, with None for no limit, or one pair per component.
    rank, init, criterion, tol, max_iter: the loop of svd and hosvd. Without a rank, one is validated.
    solid: a mask on the fine grid or the coarse one, or False. By default it is inferred.
    output_folder: where the result will be written, so that one too large for that disk is refused at once.
    The other arguments are those of `repair`.
    """
    method = checks.one_of(method, UPSCALE_METHODS, "method")
    loop = loop_settings(UPSCALE_STARTS, init, criterion, tol, max_iter)
    seed, low_rank = checks.whole_number(seed, "seed", 0), method in ("svd", "hosvd")
    series = open_series(data, axes, variables)
    grid = make_grid(series, coords, periodic)
    lattice = make_lattice(series, grid, factor, shape, time_factor, centering)
    limits = make_bounds(series, bounds)
    if low_rank and (lattice.cells or not lattice.is_whole):
        raise InputError(
            f"{method} needs every measured point on the fine grid; give a whole factor and node centering"
        )
    is_spline = method in ("linear", "cubic")
    check_room(
        series, lattice, 1.3 if is_spline else 2.6 if lattice.is_whole else 2.0 ** (lattice.dims + 1), output_folder
    )
    fine = fine_series(data, series, lattice, axes, variables)
    fine_solid, ranks = read_solid(series, fine, lattice, solid), given_ranks(fine, method, rank)

    with on_device(device), reporting(False if is_spline else progress, callback) as report:
        coarse = take_coarse(series, grid, lattice, fine_solid, is_spline or low_rank, seed, report)
        if is_spline:
            values = spline(coarse.values, lattice, grid, method == "cubic")
            outcome = Outcome(method, values, partial(_variance_of, values, coarse, lattice), exact=True)
        elif low_rank:
            outcome = _by_low_rank(coarse, lattice, method, ranks, loop, seed, report)
        else:
            outcome = _by_kriging(coarse, lattice, report)
    warn_unless_converged(outcome.fit, loop)
    settings = {"method": method, "factor": factor, "shape": shape, "time_factor": time_factor, "centering": centering}
    settings |= {"bounds": bounds, "seed": seed}
    if low_rank:
        settings |= {"init": loop.init, "criterion": loop.criterion, "tol": tol, "max_iter": max_iter}
    find_coords = partial(fine_coordinates, series, lattice, coords)
    return Upscaled(coarse, fine, lattice, outcome, limits, find_coords, settings)


def _by_kriging(coarse: Coarse, lattice: Lattice, report: Callable[[Progress], None]) -> Outcome:
    # Imported on use, so that splines do not wait for SciPy.
    from pyrecon.upscaling.auto import time_variance, upscale_auto

    with one_blas_thread():
        found = upscale_auto(coarse.values, coarse.solid, lattice, coarse.grid, report)
    sources = [text for key, text in _DRAWS_ON.items() if key in found.notes]
    note = f"drew on {', '.join(sources)}" if sources else "nothing in the data promised a gain over cubic splines"

    def variance() -> np.ndarray:
        return found.variance + time_variance(coarse.values, lattice, coarse.grid)

    return Outcome("kriging" if sources else "cubic", found.values, variance, note)


def _variance_of(values: np.ndarray, coarse: Coarse, lattice: Lattice) -> np.ndarray:
    """Any estimate errs by kriging's own error, and by its distance from kriging."""
    best = _by_kriging(coarse, lattice, lambda progress: None)
    return best.variance() + np.square(np.nan_to_num(best.values - values), dtype=float)


def _by_low_rank(
    coarse: Coarse,
    lattice: Lattice,
    method: str,
    ranks: tuple[int, ...] | None,
    loop: LoopSettings,
    seed: int,
    report: Callable[[Progress], None],
) -> Outcome:
    # Imported on use, so that the other methods do not wait for JAX.
    from pyrecon.upscaling.low_rank import upscale_low_rank, validated_ranks

    given = coarse.values, coarse.measured()
    ranks = ranks or validated_ranks(*given, lattice, coarse.grid, method, loop, seed)
    values, fit = upscale_low_rank(*given, coarse.fine_solid, lattice, coarse.grid, method, ranks, loop, seed, report)
    return Outcome(method, values, partial(_variance_of, values, coarse, lattice), fit=fit)
