"""`pyrecon.rrmse`."""

from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.names import choose_variables
from pyrecon.api.series import is_labelled
from pyrecon.errors import InputError
from pyrecon.kernels.runtime import compiled


def rrmse(truth: Any, estimate: Any, where: Any = None) -> float:
    """‖truth − estimate‖ / ‖truth‖, as a fraction, over the values that `truth` has and `where` selects.

    It is NaN if the estimate lacks one of those values. Two xarray objects are matched by their dimensions.
    """
    names = choose_variables(truth) if hasattr(truth, "data_vars") else []
    truth = _one_array(truth, names)
    estimate, where = (_laid_out_as(truth, _one_array(other, names)) for other in (estimate, where))
    truth, estimate = _with_nan(truth, "truth"), _with_nan(estimate, "estimate")
    where = np.broadcast_to(True, truth.shape) if where is None else np.asarray(where, bool)
    if not truth.shape == estimate.shape == where.shape:
        shapes = f"truth {truth.shape}, estimate {estimate.shape}, where {where.shape}"
        raise InputError(f"the shapes differ ({shapes}); compare arrays on the same grid")
    chunks = np.nditer(
        (truth, estimate, where), ["external_loop", "buffered"], op_dtypes=(float, float, bool), buffersize=1 << 15
    )
    error, size = np.sum([_squares(*chunk) for chunk in chunks], axis=0)
    if size == 0:
        raise InputError("the truth is zero or missing at every value compared, so a relative error has no meaning")
    return float(np.sqrt(error / size))


def _one_array(data: Any, names: list[str]) -> Any:
    """Of a Dataset, the named variables if it has them and otherwise its own choice, along a first axis."""
    if not hasattr(data, "data_vars"):
        return data
    names = names if names and set(names) <= set(data.data_vars) else choose_variables(data)
    return data[names].to_dataarray() if len(names) > 1 else data[names[0]]


def _laid_out_as(truth: Any, other: Any) -> Any:
    """With the truth's order and direction of axes, if both name the same ones."""
    if not (is_labelled(truth) and is_labelled(other) and set(truth.dims) == set(other.dims)):
        return other
    located = (dim for dim in truth.dims if dim in truth.indexes and dim in other.indexes and dim != "variable")
    turned = {
        dim: slice(None, None, -1)
        for dim in located
        if truth.indexes[dim].is_monotonic_decreasing != other.indexes[dim].is_monotonic_decreasing
    }
    return other.isel(turned).transpose(*truth.dims)


def _with_nan(data: Any, name: str) -> np.ndarray:
    array = checks.real_array(data, name)
    return np.ma.filled(array.astype(checks.working_type(array.dtype), copy=False), np.nan)


@compiled
def _squares(truth: np.ndarray, estimate: np.ndarray, where: np.ndarray) -> tuple[float, float]:
    error = size = 0.0
    for i in range(len(truth)):
        counts = where[i] & (truth[i] == truth[i])
        error += (truth[i] - estimate[i]) ** 2 if counts else 0.0
        size += truth[i] ** 2 if counts else 0.0
    return error, size
