"""Values that stand for "not measured" become NaN."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import xarray as xr

from pyrecon.files.arrays import plain_variable
from pyrecon.files.conventions import valid_range
from pyrecon.files.problems import point_out

_NUMBER = int | float | np.number
_ZERO_SAMPLE_SIZE = 2**18
_SUSPICIOUS_ZERO_SHARE = 0.001


def as_floats(dataset: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """Integers cannot hold NaN, nor a filled value."""
    whole = [name for name in names if dataset[name].dtype.kind != "f"]
    return dataset.assign({name: dataset[name].astype(np.result_type(dataset[name].dtype, "f4")) for name in whole})


def mark_missing(dataset: xr.Dataset, names: Sequence[str], markers: Sequence[float], is_vector: bool) -> xr.Dataset:
    """Apply CF valid ranges and the user's markers. Zero marks a vector only where every component is zero."""
    marked = {}
    for name in names:
        variable = dataset[name].variable
        low, high = valid_range(variable.attrs)
        gaps = [variable.values < low] if isinstance(low, _NUMBER) else []
        gaps += [variable.values > high] if isinstance(high, _NUMBER) else []
        for marker in markers:
            together = _on_grid_of(dataset, names, name) if marker == 0 and is_vector else [variable.values]
            gaps.append(all_equal(together, marker))
        if gaps:
            marked[name] = variable.copy(data=np.where(reduce(np.logical_or, gaps), np.nan, variable.values))
    return dataset.assign(marked)


def all_equal(arrays: Sequence[np.ndarray], marker: float) -> np.ndarray:
    return reduce(np.logical_and, (array == float(marker) for array in arrays))


def point_out_zeros(where: str, dataset: xr.Dataset, names: Sequence[str]) -> None:
    """Many programs write zero for a rejected vector. A sample is enough to tell, and keeps large files unread."""
    grid = dataset[names[0]]
    if not grid.ndim or not grid.size:
        return
    steps, surplus = {}, grid.size // _ZERO_SAMPLE_SIZE + 1
    for dim, length in grid.sizes.items():
        steps[dim], surplus = slice(None, None, surplus), -(-surplus // length)
    sample = dataset.isel(steps)
    if sample[names[0]].values.all():
        return
    zeros = plain_variable(grid.dims, all_equal(_on_grid_of(sample, names, names[0]), 0))
    if "solid" in sample and sample["solid"].dtype.kind in "bfiu":
        zeros = zeros & (sample["solid"].variable.fillna(0) == 0)
    if len(names) == 1:
        # Rounded values hit zero by chance, about as often as they hit the values next to it.
        sizes = np.abs(sample[names[0]].values.astype(float))
        if zeros.values.sum() <= 2 * np.count_nonzero(sizes == sizes.min(initial=np.inf, where=sizes > 0)):
            return
    if (share := float(zeros.values.mean())) >= _SUSPICIOUS_ZERO_SHARE:
        point_out(
            where,
            f"about {share:.1%} of the points are exactly zero in {', '.join(names)}; "
            "if zero means not measured, use --missing 0 (missing=0)",
        )


def _on_grid_of(dataset: xr.Dataset, names: Sequence[str], name: str) -> list[np.ndarray]:
    return [dataset[other].values for other in names if dataset[other].dims == dataset[name].dims]
