"""`pyrecon.upscale`."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.choices import CRITERIA, UPSCALE_METHODS, UPSCALE_STARTS
from pyrecon.api.coarse import Coarse, read_solid, take_coarse
from pyrecon.api.fine_series import fine_series, refine_coordinate
from pyrecon.api.grids import coordinates_by_letter, make_grid
from pyrecon.api.progress import reporting
from pyrecon.api.refinement import check_room, make_bounds, make_lattice
from pyrecon.api.series import Series, open_series
from pyrecon.api.upscaled import Outcome, Upscaled
from pyrecon.errors import ConvergenceWarning, InputError
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_DRAWS_ON = {"spectrum": "the data's spectrum", "divergence": "its small divergence", "advection": "advection"}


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
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
    output_folder: str | os.PathLike[str] | None = None,
) -> Upscaled:
    """Put a gridded series on a finer grid, by a `factor` or to a `shape`, and add snapshots by a `time_factor`.

    A result too large for the memory, or for the disk of `output_folder`, is refused before any work is done.
    """
    method = checks.one_of(method, UPSCALE_METHODS, "method")
    loop: dict[str, Any] = {
        "init": checks.one_of(init, UPSCALE_STARTS, "init"),
        "criterion": checks.one_of(criterion, CRITERIA, "criterion"),
        "tol": None if tol is None else checks.tolerance(tol),
        "max_iter": checks.whole_number(max_iter, "max_iter"),
    }
    seed, low_rank = checks.whole_number(seed, "seed", 0), method in ("svd", "hosvd")
    series = open_series(data, axes, variables)
    grid = make_grid(series, coords, periodic)
    lattice = make_lattice(series, grid, factor, shape, time_factor, centering)
    limits = make_bounds(series, bounds)
    if rank is not None and not low_rank:
        raise InputError(f"method '{method}' takes no rank; leave it out, or choose method 'svd' or 'hosvd'")
    if low_rank and (lattice.cells or not lattice.is_whole):
        raise InputError(
            f"{method} needs every measured point on the fine grid; give a whole factor and node centering"
        )
    is_spline = method in ("linear", "cubic")
    check_room(
        series, lattice, 1.3 if is_spline else 2.6 if lattice.is_whole else 2.0 ** (lattice.dims + 1), output_folder
    )
    fine = fine_series(data, series, lattice, axes, variables)
    fine_solid = read_solid(series, fine, lattice, solid)

    with reporting(progress, callback) as report:
        coarse = take_coarse(series, grid, lattice, fine_solid, is_spline or low_rank, seed, report)
        if is_spline:
            values = spline(coarse.values, lattice, grid, method == "cubic")
            outcome = Outcome(method, values, partial(_variance_of, values, coarse, lattice), exact=True)
        else:
            outcome = (
                _by_low_rank(coarse, fine, lattice, method, rank, loop) if low_rank else _by_kriging(coarse, lattice)
            )
    if outcome.fit and not outcome.fit.converged:
        warnings.warn(
            f"{method} did not converge in {max_iter} iterations (last change {outcome.fit.history[-1]:.2g}); "
            "raise max_iter or tol, or lower the rank",
            ConvergenceWarning,
            stacklevel=2,
        )
    settings = {"method": method, "factor": factor, "shape": shape, "time_factor": time_factor, "centering": centering}
    settings |= {"bounds": bounds, "seed": seed} | (loop if low_rank else {})
    return Upscaled(coarse, fine, lattice, outcome, limits, fine_coordinates(series, lattice, coords), settings)


def fine_coordinates(series: Series, lattice: Lattice, coords: Any) -> dict[str, np.ndarray]:
    """By axis letter. An axis without coordinates is counted in coarse points."""
    given = series.coordinates() | coordinates_by_letter(series, coords)
    return {
        letter: refine_coordinate(np.asarray(given.get(letter, np.arange(lattice.coarse[axis]))), lattice, axis)
        for axis, letter in enumerate(series.layout.inner[1:])
        if letter in series.layout.letters
    }


def _by_kriging(coarse: Coarse, lattice: Lattice) -> Outcome:
    # Imported on use, so that splines do not wait for SciPy.
    from pyrecon.upscaling.auto import time_variance, upscale_auto

    problem = coarse.problem
    found = upscale_auto(coarse.values, problem.solid, lattice, problem.grid, problem.report)
    sources = [text for key, text in _DRAWS_ON.items() if key in found.notes]
    note = f"drew on {', '.join(sources)}" if sources else "nothing in the data promised a gain over cubic splines"

    def variance() -> np.ndarray:
        return found.variance + time_variance(coarse.values, lattice, problem.grid)

    return Outcome("kriging" if sources else "cubic", found.values, variance, note)


def _variance_of(values: np.ndarray, coarse: Coarse, lattice: Lattice) -> np.ndarray:
    """Any estimate errs by kriging's own error, and by its distance from kriging."""
    best = _by_kriging(coarse, lattice)
    return best.variance() + np.square(np.nan_to_num(best.values - values), dtype=float)


def _by_low_rank(
    coarse: Coarse, fine: Series, lattice: Lattice, method: str, rank: Any, loop: dict[str, Any]
) -> Outcome:
    # Imported on use, so that the other methods do not wait for JAX.
    from pyrecon.methods.loop_settings import LoopSettings, hosvd_ranks, svd_ranks
    from pyrecon.upscaling.low_rank import upscale_low_rank, validated_ranks

    problem, settings = coarse.problem, LoopSettings(**loop)
    measured = ~problem.survey.missing()
    if rank is None:
        ranks = validated_ranks(coarse.values, measured, lattice, problem.grid, method, settings, problem.seed)
    elif method == "svd":
        ranks = svd_ranks(fine.shape, checks.whole_number(rank, "the rank of svd"))
    else:
        given = [
            checks.whole_number(entry, "rank") for entry in checks.per_axis(rank, len(fine.layout.letters), "rank")
        ]
        ranks = hosvd_ranks(fine.shape, fine.layout.inward_list(given, 1))
    values, fit = upscale_low_rank(
        coarse.values,
        measured,
        coarse.fine_solid,
        lattice,
        problem.grid,
        method,
        ranks,
        settings,
        problem.seed,
        problem.report,
    )
    return Outcome(method, values, partial(_variance_of, values, coarse, lattice), fit=fit)
