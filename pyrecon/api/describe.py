"""What a series holds before anything is done to it: its axes, solids and kinds of gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.series import open_series

GAP_KINDS = {
    "snapshots": "in snapshots that are wholly missing",
    "sensors": "at points that are never measured",
    "patches": "in patches at least 3 points wide",
    "scattered": "scattered",
}


def describe(data: Any, variables: Sequence[str] | None = None, solid: Any = None) -> dict[str, Any]:
    """The facts, ready for JSON, as `repair` would understand the data."""
    series = open_series(data, None, variables)
    problem, solid_note = make_problem(series, make_grid(series), solid)
    gaps = problem.gaps()
    kinds = dict.fromkeys(GAP_KINDS, 0)
    ranges = {}
    for name, lost, values in zip(series.names, gaps, problem.values, strict=True):
        ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
        for kind, count in _count_kinds(lost, np.isnan(values)).items():
            kinds[kind] += count
    count = sum(kinds.values())
    return {
        "dtype": str(series.dtype),
        "ranges": ranges,
        "gaps": count,
        "gap_share": count / (count + problem.survey.measured_count),
        "gap_kinds": kinds,
        "solid_points": int(problem.solid.any(axis=(0, -1)).sum()),
        "solid": solid_note,
    }


def _count_kinds(gaps: np.ndarray, unmeasured: np.ndarray) -> dict[str, int]:
    """Each gap of one component counts once, under the first kind that fits."""
    space = tuple(range(gaps.ndim - 1))
    snapshots = gaps & unmeasured.all(axis=space)
    # In a single snapshot every gap is never measured, which says nothing about a sensor.
    sensors = gaps & ~snapshots & unmeasured.all(axis=-1, keepdims=True) & (gaps.shape[-1] > 1)
    rest = gaps & ~snapshots & ~sensors
    block = [*(min(3, length) for length in gaps.shape[:-1]), 1]
    patches = ndimage.grey_opening(rest, block, mode="constant")
    masks = {"snapshots": snapshots, "sensors": sensors, "patches": patches, "scattered": rest & ~patches}
    return {kind: int(np.count_nonzero(mask)) for kind, mask in masks.items()}
