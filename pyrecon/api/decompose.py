"""`pyrecon.svd` and `pyrecon.hosvd`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.decompositions.exact import HOSVD, SVD, Truncation, truncated_hosvd, truncated_svd
from pyrecon.errors import InputError


def svd(matrix: Any, rank: int | None = None, tol: float | None = None) -> SVD:
    """Truncated SVD of a (space, time) matrix. Of a tensor, all axes but the last are folded into space.

    At most `rank` modes are kept, and only those whose singular value exceeds `tol` times the largest.
    """
    array = _complete(matrix)
    return truncated_svd(array.reshape(-1, array.shape[-1]), _truncation(rank, tol))


def hosvd(
    tensor: Any,
    rank: int | Sequence[int | None] | None = None,
    tol: float | Sequence[float | None] | None = None,
) -> HOSVD:
    """Truncated higher-order SVD. `rank` and `tol` act as in `svd`; give one for all axes or one for each."""
    array = _complete(tensor)
    limits = zip(checks.per_axis(rank, array.ndim, "rank"), checks.per_axis(tol, array.ndim, "tol"), strict=True)
    return truncated_hosvd(array, [_truncation(*limit) for limit in limits])


def _truncation(rank: Any, tol: Any) -> Truncation:
    return Truncation(
        None if rank is None else checks.whole_number(rank, "rank"), None if tol is None else checks.tolerance(tol)
    )


def _complete(data: Any) -> np.ndarray:
    array = checks.real_array(data)
    if array.ndim < 2:
        raise InputError(f"a decomposition needs two or more axes, not shape {array.shape}; try (space, time)")
    if np.ma.is_masked(array) or not np.isfinite(array).all():
        raise InputError("the data has NaN, infinite or masked values; fill them first with pyrecon.repair")
    return np.asarray(array, checks.working_type(array.dtype))
