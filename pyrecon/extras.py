"""The dependencies that a plain install leaves out, and what to say when one is missing."""

import importlib.util
import shlex
import sys

from pyrecon.errors import InputError

# By module: what needs it, and what to install. pyrecon is not on PyPI, so pip could not find its extras by name.
_EXTRAS = {
    "flax": ("the twin decoder needs Flax and Optax", ["flax", "optax"]),
    "optax": ("the twin decoder needs Optax", ["optax"]),
    "zarr": ("Zarr files need the zarr package", ["zarr"]),
    "dask": ("lazy results need Dask", ["dask[distributed]"]),
    "distributed": ("a cluster needs Dask", ["dask[distributed]"]),
}


def require(*modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            need, packages = _EXTRAS[module]
            raise InputError(f"{need}; run: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}")
