"""From the user's series to a checked problem."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pyrecon.api import solids, summaries
from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.kernels.masks import survey
from pyrecon.methods.problem import Grid, Problem, Progress

# Sums of squares must fit in a float64.
_MAGNITUDES = (1e-100, 1e100)
_STRAY = 0.01  # of the values: a mask and the data can differ along a coast


def make_problem(
    series: Series, grid: Grid, solid: Any, seed: int = 0, report: Callable[[Progress], None] = lambda progress: None
) -> tuple[Problem, str]:
    """The problem, on a copy of the data, and a sentence that says which points are solid and why."""
    solid = series.own_solid() if solid is None else solid
    given = solid is not None and not isinstance(solid, bool)
    mask = solids.given_mask(series, solid) if given else solids.no_solid(series)
    values = series.working_copy()
    if mask.any():
        np.copyto(values, np.nan, where=mask)
    found = survey(values)

    if found.has_infinity:
        raise InputError("the data has infinite values; to treat them as gaps, use np.where(np.isinf(a), np.nan, a)")
    if given and _is_inverted(series, mask, found.measured_count):
        raise InputError(
            "the solid mask covers the measured points and leaves the empty ones; 1 means solid, so invert it"
        )
    if not found.measured_count:
        raise InputError("nothing is measured: every value is NaN, masked or solid; check the file and the solid mask")
    for name, counts in zip(series.names, found.snapshot_counts, strict=True):
        if not counts.any():
            raise InputError(f"nothing is measured in component {name}; leave it out")
    with np.errstate(over="ignore"):
        magnitude = found.magnitude()
    if magnitude and not _MAGNITUDES[0] < magnitude < _MAGNITUDES[1]:
        raise InputError("the values are beyond 1e±100 in size; turn fill values into NaN, or change the units")

    if given:
        reason = "as given"
    elif solid is False:
        reason = "as asked"
    elif series.shape[-1] < solids.MIN_SNAPSHOTS:
        reason = f"as fewer than {solids.MIN_SNAPSHOTS} snapshots cannot show a body; give solid= to mark one"
    else:
        mask = solids.infer_solid(found.point_counts == 0)
        reason = "inferred from regions that are never measured; give solid= to overrule"
        reason = reason if mask.any() else "as no large region is missing throughout"
    points = int(mask.any(axis=(0, -1)).sum())
    return Problem(values, mask, grid, found, seed, report), f"{summaries.solid_points(points)}, {reason}"


def _is_inverted(series: Series, solid: np.ndarray, measured: int) -> bool:
    """Many ocean files mark the sea with 1."""
    fluid = np.count_nonzero(~solid) * (math.prod(series.shape) // solid.size)
    return bool(measured < _STRAY * fluid and measured < _STRAY * np.count_nonzero(~np.isnan(series.working_copy())))
