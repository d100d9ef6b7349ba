"""Settings for a process that is pyrecon's own: a command, or a worker of a batch."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def prepare_process() -> None:
    from platformdirs import user_cache_path

    # Through the environment, so that JAX is not imported for it, and the user's own settings win.
    # JAX would warn at every compilation of a cache that it cannot write.
    with suppress(OSError):
        cache = user_cache_path("pyrecon") / "jax"
        cache.mkdir(parents=True, exist_ok=True)
        if os.access(cache, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # Searching the libraries' objects for cycles, during their import and at exit, would take a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def forgo_dask() -> None:
    """Wherever Dask is installed xarray imports it, which takes longer than a small repair."""
    if "xarray" not in sys.modules:
        sys.modules.setdefault("dask", None)  # type: ignore[arg-type]
