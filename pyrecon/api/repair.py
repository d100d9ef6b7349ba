"""`pyrecon.repair`."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyrecon.api import checks
from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.progress import reporting
from pyrecon.api.result import Result
from pyrecon.api.series import Series, open_series
from pyrecon.errors import ConvergenceWarning, InputError
from pyrecon.methods.interpolation import interpolate
from pyrecon.methods.low_rank import DEFAULT_TOLERANCES, LoopSettings, hosvd_ranks, repair_low_rank, svd_ranks
from pyrecon.methods.problem import Fit, Progress
from pyrecon.methods.starts import STARTS

METHODS = ("svd", "hosvd", "linear")


def repair(
    data: Any,
    method: str = "linear",
    *,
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
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> Result:
    """Fill the NaN and masked values of a gridded series."""
    method = checks.one_of(method, METHODS, "method")
    series = open_series(data, axes, variables)
    grid = make_grid(series, coords, periodic)
    loop = LoopSettings(
        checks.one_of(init, STARTS, "init"),
        checks.one_of(criterion, DEFAULT_TOLERANCES, "criterion"),
        None if tol is None else checks.tolerance(tol),
        checks.whole_number(max_iter, "max_iter"),
        bool(accelerate),
    )
    ranks = _ranks(series, method, rank)
    with reporting(progress, callback) as report:
        problem, solid_note = make_problem(series, grid, solid, checks.whole_number(seed, "seed", 0), report)
        if ranks is None:
            interpolate(problem.values, problem.solid, grid)
            fit = Fit("linear", problem.values.copy)
        else:
            fit = repair_low_rank(problem, method, ranks, loop)
    if not fit.converged:
        warnings.warn(
            f"{method} did not converge in {max_iter} iterations (last change {fit.history[-1]:.2g}); "
            "raise max_iter or tol, or lower the rank",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Result(series, problem, fit, {"method": method, "seed": seed}, solid_note)


def _ranks(series: Series, method: str, rank: Any) -> tuple[int, ...] | None:
    if rank is None:
        return None
    if method == "svd":
        return svd_ranks(series.shape, checks.whole_number(rank, "the rank of svd"))
    if method != "hosvd":
        raise InputError(f"method '{method}' takes no rank; leave it out, or choose method 'svd' or 'hosvd'")
    ranks = [checks.whole_number(entry, "rank") for entry in checks.per_axis(rank, len(series.layout.letters), "rank")]
    return hosvd_ranks(series.shape, series.layout.inward_list(ranks, 1))
