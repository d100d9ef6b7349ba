"""A whole batch: plan it, skip what is finished, and run the rest."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pyrecon.batch.layout import Destination, Job, plan_jobs
from pyrecon.batch.local import run_locally
from pyrecon.batch.outcomes import BatchResult, FileOutcome
from pyrecon.batch.records import Record
from pyrecon.batch.remote import run_on_cluster
from pyrecon.errors import InputError
from pyrecon.files.sources import stamp
from pyrecon.jobs import Input, Operation
from pyrecon.memory import as_bytes, usable_memory


def run_batch(
    operation: Operation,
    source: Input,
    destination: Destination,
    series: bool = False,
    workers: int | None = None,
    memory: str | int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> BatchResult:
    """`source` names all inputs, and says how to read each."""
    start = time.perf_counter()
    if workers is not None and (workers < 1 or client):
        raise InputError("workers counts the processes on this machine; give 1 or more, and none with a cluster")
    limit = None if memory is None else as_bytes(memory)
    jobs = plan_jobs(operation, source, destination, series)
    try:
        Path(destination.folder).expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{destination.folder}: cannot be a folder ({error.strerror}); choose another") from error

    outcomes = {outcome.output: outcome for outcome in map(_settled, jobs) if outcome}
    # The largest first, so that no worker is left alone with one at the end.
    waiting = sorted((job for job in jobs if job.output.path not in outcomes), key=_size, reverse=True)
    if waiting:
        ending = (
            run_on_cluster(waiting, client, limit)
            if client
            else run_locally(waiting, workers, limit or usable_memory())
        )
        hidden = None if progress is None else not progress
        bar = tqdm(total=len(jobs), initial=len(outcomes), unit="file", file=sys.stderr, disable=hidden, leave=False)
        with bar, closing(ending):
            for outcome in ending:
                outcomes[outcome.output] = outcome
                bar.update()
    return BatchResult([outcomes[job.output.path] for job in jobs], time.perf_counter() - start)


def _settled(job: Job) -> FileOutcome | None:
    """The outcome of a job that needs no worker."""
    try:
        summary = Record(job).finished_summary()
    except OSError as error:
        return FileOutcome.failure(job, f"{error.filename}: {error.strerror}; make it readable")
    return None if summary is None else FileOutcome(job.name, job.output.path, "skipped", summary)


def _size(job: Job) -> int:
    return (stamp(job.source.sources[0]) or [0])[0]
