"""`pyrecon.rrmse`."""

from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.errors import InputError
from pyrecon.kernels.runtime import compiled


def rrmse(truth: Any, estimate: Any, where: Any = None) -> float:
    """‖truth − estimate‖ / ‖truth‖, as a fraction, over the values that `truth` has and `where` selects.

    It is NaN if the estimate lacks one of those values.
    """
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
