"""Checks of the arguments that several entry points share."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from pyrecon.api.result import Result
from pyrecon.errors import InputError


def real_array(data: Any, name: str = "data") -> np.ndarray:
    """`data` as an array of real numbers with no empty axis, without a copy where possible. Masks are kept."""
    if isinstance(data, str | os.PathLike):
        raise InputError(f"{name} is text or a path, not numbers; open files with pyrecon.read()")
    if isinstance(data, Result):
        raise InputError(f"{name} is a whole result; give its .data")
    try:
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} is not a regular array; give every row the same length") from error
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex; give its real and imaginary parts as two components")
    if array.dtype.kind in "SUT":
        raise InputError(f"{name} holds text, not numbers; convert it with astype(float)")
    if array.dtype.kind not in "fiu" or array.dtype.itemsize > 8:
        raise InputError(f"{name} has type {array.dtype}; convert it to float32 or float64, with NaN at the gaps")
    if array.size == 0:
        raise InputError(f"{name} has an empty axis (shape {array.shape}); check how it was sliced or loaded")
    return array


def working_type(*dtypes: np.dtype) -> np.dtype:
    """The smaller of float32 and float64 that holds the values."""
    return np.result_type(np.float32, *dtypes).newbyteorder("=")


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def tolerance(value: Any, name: str = "tol") -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number of at least 0, such as 1e-4, not {value!r}")
    return float(value)


def one_of(value: Any, choices: Collection[str], name: str) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"unknown {name} {value!r}; choose among {', '.join(choices)}")
    return value.lower()


def per_axis(value: Any, count: int, name: str) -> list[Any]:
    """One value for all axes, or one for each."""
    values = list(value) if np.ndim(value) == 1 else [value] * count
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries for {count} axes; give one number, or one per axis")
    return values
