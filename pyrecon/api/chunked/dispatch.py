"""Dask-backed input gives a Dask-backed result."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pyrecon.api.series import is_labelled

EntryPoint = TypeVar("EntryPoint", bound=Callable[..., Any])


def lazy_if_dask(function: EntryPoint) -> EntryPoint:
    """For a function or a method whose first argument is the data."""
    parameters = list(inspect.signature(function).parameters)
    is_method = parameters[0] == "self"

    @wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        data = args[is_method] if len(args) > is_method else kwargs.get(parameters[is_method])
        if not (is_labelled(data) and any(field.chunks for field in _fields(data))):
            return function(*args, **kwargs)
        from pyrecon.api.chunked.lazy import in_chunks

        options = inspect.signature(function).bind(*args, **kwargs).arguments
        operation = getattr(options.pop("self"), function.__name__) if is_method else dispatch
        return in_chunks(operation, options.pop(parameters[is_method]), **options)

    return cast(EntryPoint, dispatch)


def _fields(data: Any) -> list[Any]:
    return [data.variables[name] for name in data.data_vars] if hasattr(type(data), "data_vars") else [data]
