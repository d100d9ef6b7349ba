"""Jobs on a Dask cluster.

Each thread of a Dask worker hands its jobs to a process of its own. A file that crashes it costs the cluster
nothing, and the file libraries, which are not safe for threads, stay apart.
"""

import threading
import uuid
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pyrecon.batch.layout import Job
from pyrecon.batch.outcomes import FileOutcome
from pyrecon.batch.tasks import run_in
from pyrecon.batch.worker import Worker, share_of_cores
from pyrecon.cluster import workers_of
from pyrecon.memory import usable_memory

# By a Dask worker's address: the number of its first thread among those of its host, and their count.
Places = dict[str, tuple[int, int]]

_TEAMS: dict[tuple[str, str], dict[int, Worker]] = {}  # in a Dask worker: by batch and address, and then by thread
_LOCK = threading.Lock()


def run_on_cluster(jobs: Sequence[Job], client: Any, memory: int | None) -> Generator[FileOutcome, None, None]:
    """In the order in which they end. Dask gives the job of a lost worker to another."""
    from distributed import as_completed

    jobs[0].operation.prepared()
    batch, places = uuid.uuid4().hex, _places(workers_of(client))
    # Within a partial, Dask does not take the job's lists and tuples for parts of a graph.
    submitted = {
        client.submit(partial(_run, job, batch, places, memory), key=f"pyrecon-{batch}-{number}"): job
        for number, job in enumerate(jobs)
    }
    try:
        for future in as_completed(submitted, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield FileOutcome.failure(submitted[future], f"the cluster lost it ({error}); run the batch again")
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel(list(submitted))
                client.run(_dismiss, batch, on_error="ignore")


def _places(workers: dict[str, dict[str, Any]]) -> Places:
    threads: Counter[str] = Counter()
    firsts = {}
    for address, worker in workers.items():
        firsts[address] = threads[worker["host"]]
        threads[worker["host"]] += worker["nthreads"]
    return {address: (firsts[address], threads[worker["host"]]) for address, worker in workers.items()}


def _run(job: Job, batch: str, places: Places, memory: int | None) -> FileOutcome:
    from distributed import get_worker

    host, thread = get_worker(), threading.get_ident()
    first, slots = places.get(host.address, (0, host.state.nthreads))
    with _LOCK:
        team = _TEAMS.setdefault((batch, host.address), {})
        if thread not in team:
            team[thread] = Worker(share_of_cores((first + len(team)) % slots, slots))
    allowed = (host.memory_manager.memory_limit or usable_memory()) // host.state.nthreads
    return run_in(team[thread], job, memory or min(allowed, usable_memory()))


def _dismiss(batch: str) -> None:
    with _LOCK:
        for key in [key for key in _TEAMS if key[0] == batch]:
            for worker in _TEAMS.pop(key).values():
                worker.close()
