"""The arguments of svd and hosvd, which `repair` and `upscale` share."""

import warnings
from collections.abc import Collection
from typing import Any

from pyrecon.api import checks
from pyrecon.api.choices import CRITERIA
from pyrecon.api.series import Series
from pyrecon.errors import ConvergenceWarning, InputError
from pyrecon.methods.loop_settings import LoopSettings, hosvd_ranks, svd_ranks
from pyrecon.methods.problem import Fit


def loop_settings(
    starts: Collection[str], init: Any, criterion: Any, tol: Any, max_iter: Any, accelerate: Any = True
) -> LoopSettings:
    return LoopSettings(
        checks.one_of(init, starts, "init"),
        checks.one_of(criterion, CRITERIA, "criterion"),
        None if tol is None else checks.tolerance(tol),
        checks.whole_number(max_iter, "max_iter"),
        bool(accelerate),
    )


def given_ranks(series: Series, method: str, rank: Any) -> tuple[int, ...] | None:
    if rank is None:
        return None
    if method == "svd":
        return svd_ranks(series.shape, checks.whole_number(rank, "the rank of svd"))
    if method != "hosvd":
        raise InputError(f"method '{method}' takes no rank; leave it out, or choose method 'svd' or 'hosvd'")
    ranks = [checks.whole_number(entry, "rank") for entry in checks.per_axis(rank, len(series.layout.letters), "rank")]
    return hosvd_ranks(series.shape, series.layout.inward_list(ranks, 1))


def warn_unless_converged(fit: Fit | None, loop: LoopSettings) -> None:
    if fit and not fit.converged:
        warnings.warn(
            f"{fit.method} did not converge in {loop.max_iter} iterations (last change {fit.history[-1]:.2g}); "
            "raise max_iter or tol, or lower the rank",
            ConvergenceWarning,
            stacklevel=4,  # past the entry point and its `lazy_if_dask`
        )
