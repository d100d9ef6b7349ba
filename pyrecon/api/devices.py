"""`device=`: where JAX computes."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pyrecon.errors import InputError


def on_device(device: str | None) -> AbstractContextManager[Any]:
    """None leaves the choice to JAX, which takes a GPU if it was built for one and finds one."""
    if device is None:
        return nullcontext()
    named = re.fullmatch(r"(cpu|gpu)(?::(\d+))?", str(device).lower())
    if not named:
        raise InputError(f"unknown device {device!r}; choose cpu, gpu, or one of several as in gpu:1")
    import jax

    try:
        found = jax.local_devices(backend=named[1])
    except RuntimeError:
        raise InputError('JAX finds no GPU; install its CUDA build with: pip install "jax[cuda12]"') from None
    if (number := int(named[2] or 0)) >= len(found):
        raise InputError(f"there is no {device}; JAX finds {len(found)}, numbered from 0")
    return jax.default_device(found[number])
