"""Dask clusters, which are an optional extra."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyrecon.errors import InputError
from pyrecon.extras import require

_CONNECT_SECONDS = 10


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or None without one."""
    if scheduler is None:
        yield None
        return
    require("distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler} ({error}); check its address and port") from error
    with client:
        yield client


def current_client() -> Any:
    """The client that Dask itself would compute on, if any."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].default_client()
    return None


def workers_of(client: Any) -> dict[str, dict[str, Any]]:
    """By address. A queueing system may not have started any yet."""
    return client.scheduler_info(n_workers=-1)["workers"]


def map_in_order(client: Any, calls: Iterable[tuple[Callable[[Any], Any], Any]]) -> Iterator[Any]:
    """Each function's value for its argument, which may be a Dask collection. Few results wait at any time."""
    from dask import delayed
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    waiting: deque[Any] = deque()
    try:
        for function, argument in calls:
            waiting.append(client.compute(delayed(function)(argument)))
            while len(waiting) > 2 * max(1, len(workers_of(client))):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except KilledWorker as error:
        raise InputError("one chunk killed several workers, most likely for lack of memory; lower --memory") from error
    except FutureCancelledError as error:
        raise InputError("the connection to the Dask scheduler was lost; run this again") from error
