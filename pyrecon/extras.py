"""The dependencies that a plain install leaves out, and what to say when one is missing."""

import shlex
import sys
from importlib import import_module

from pyrecon.errors import InputError

# By module: what needs it, and the extra that has it.
_EXTRAS = {
    "flax.nnx": ("the twin decoder needs Flax", "twin"),
    "optax": ("the twin decoder needs Optax", "twin"),
    "zarr": ("Zarr files need the zarr package", "zarr"),
    "dask": ("lazy results need Dask", "cluster"),
    "distributed": ("a cluster needs Dask", "cluster"),
}


def require(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            need, extra = _EXTRAS[module]
            raise InputError(f"{need} ({error}); run: {_install_command(extra)}") from None


def _install_command(extra: str) -> str:
    """It names the packages themselves: pyrecon is not on PyPI, so pip could not find its extras."""
    from importlib.metadata import requires

    declared = (line.partition(";") for line in requires("pyrecon-flow") or ())
    packages = [package.strip() for package, _, marker in declared if f'"{extra}"' in marker]
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
