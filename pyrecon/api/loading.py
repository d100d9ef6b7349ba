"""`pyrecon.load_model`."""

import os
from importlib import import_module
from typing import Any

from pyrecon.api.model_file import damaged, read_model
from pyrecon.errors import InputError


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a basis or a trained model that `save` wrote."""
    stored = read_model(path)
    # Imported on use, so that a basis does not wait for JAX and Flax.
    home = import_module("pyrecon.api.basis" if stored.kind == "basis" else "pyrecon.api.trained")
    try:
        return home.from_stored(stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from error
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from error
