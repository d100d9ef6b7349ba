"""The JAX settings that every computation here needs."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


@contextmanager
def full_precision() -> Iterator[None]:
    """Allow float64 and forbid shortened products, in this thread only. Convert results before leaving."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield
