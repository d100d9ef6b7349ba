"""Repair gaps in, denoise and super-resolve gridded flow data."""

from importlib import import_module
from typing import Any

__version__ = "0.1.1"

# Names load on first use, so that `import pyrecon` does not wait for JAX, Numba or xarray.
_HOMES = {
    "Basis": "api.basis",
    "ConvergenceWarning": "errors",
    "FileWarning": "files.problems",
    "InputError": "errors",
    "Progress": "methods.problem",
    "Result": "api.result",
    "TrainedModel": "api.trained",
    "analyse": "api.analysis",
    "evaluate": "api.evaluate",
    "fit_basis": "api.basis",
    "hosvd": "api.decompose",
    "in_chunks": "api.chunked.lazy",
    "load_model": "api.loading",
    "read": "files.reading",
    "repair": "api.repair",
    "rrmse": "api.metrics",
    "svd": "api.decompose",
    "train": "api.train",
    "upscale": "api.upscale",
    "write": "files.writing",
    "write_report": "report.page",
}
__all__ = [*_HOMES, "batch"]


def __getattr__(name: str) -> Any:
    if name == "batch":
        return import_module("pyrecon.batch")
    if name not in _HOMES:
        raise AttributeError(f"module 'pyrecon' has no attribute '{name}'")
    return getattr(import_module(f"pyrecon.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
