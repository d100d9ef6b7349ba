"""`pyrecon.repair`."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from pyrecon.api import checks, solids
from pyrecon.api.choices import REPAIR_METHODS, STARTS
from pyrecon.api.chunked.dispatch import lazy_if_dask
from pyrecon.api.devices import on_device
from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.loop_options import given_ranks, loop_settings, warn_unless_converged
from pyrecon.api.progress import reporting
from pyrecon.api.repaired import Repaired
from pyrecon.api.series import Series, open_series
from pyrecon.errors import InputError
from pyrecon.methods.auto import AutoSettings
from pyrecon.methods.problem import Problem, Progress
from pyrecon.methods.repairing import run_method


@lazy_if_dask
def repair(
    data: Any,
    method: str = "auto",
    *,
    outliers: bool = False,
    holdout: Any = None,
    rank: int | Sequence[int] | None = None,
    init: str = "linear",
    criterion: str = "relative",
    tol: float | None = None,
    max_iter: int = 200,
    accelerate: bool = True,
    axes: str | None = None,
    coords: Any = None,
    periodic: str | Iterable[str] | None = None,
    solid: Any = None,
    variables: Sequence[str] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> Repaired:
    """Fill the NaN and masked values of a gridded series. The input is not changed.

    data: an array of (space, time), (x, y, time) or (component, x, y[, z], time), or an xarray object.
    method: "auto", "kriging", "svd", "hosvd" or "linear".
    outliers: find spurious vectors, and replace them too.
    holdout: the measured values to validate on, as a mask or a share. By default they imitate the gaps.
    rank, init, criterion, tol, max_iter, accelerate: the loop of svd and hosvd. Without a rank, one is validated.
    axes: another axis order, such as "tyx", or "xy" for one snapshot.
    coords, periodic: uneven coordinates, such as {"t": times}, and the axes that wrap.
    solid: a mask of the points that hold no fluid, or False. By default it is inferred.
    variables: those of an xarray.Dataset to repair together.
    device: "cpu", "gpu" or "gpu:1", for what JAX computes. By default a GPU is used if JAX has one.
    progress, callback: whether to draw a bar (by default on a terminal), and a function to call after each step.
    """
    method = checks.one_of(method, REPAIR_METHODS, "method")
    series = open_series(data, axes, variables)
    grid = make_grid(series, coords, periodic)
    loop = loop_settings(STARTS, init, criterion, tol, max_iter, accelerate)
    ranks = given_ranks(series, method, rank)
    settings = {"method": method, "outliers": bool(outliers), "seed": checks.whole_number(seed, "seed", 0)}
    with on_device(device), reporting(progress, callback) as report:
        problem, solid_note = make_problem(series, grid, solid, int(seed), report)
        done = run_method(
            problem, AutoSettings(method, bool(outliers), _holdout(series, problem, holdout)), ranks, loop
        )
    if method in ("svd", "hosvd"):
        settings |= {name: getattr(loop, name) for name in ("init", "criterion", "tol", "max_iter", "accelerate")}
    warn_unless_converged(done.fit, loop)
    return Repaired(series, done, settings, solid_note, device)


def _holdout(series: Series, problem: Problem, holdout: Any) -> np.ndarray | float | None:
    if holdout is None:
        return None
    if isinstance(holdout, Real):
        if not 0 < float(holdout) <= 0.5:
            raise InputError(
                f"a holdout of {holdout} is no share to hide; give a number above 0 and up to 0.5, or a mask"
            )
        return float(holdout)
    mask = solids.given_mask(series, holdout, "holdout")
    hidden = np.count_nonzero(mask & ~problem.survey.missing())
    if not 0 < hidden <= problem.survey.measured_count / 2:
        raise InputError(
            f"the holdout marks {hidden:,} of the {problem.survey.measured_count:,} measured values; "
            "mark some of them, and at most half"
        )
    return mask
