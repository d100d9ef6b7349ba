"""Jobs on worker processes of this machine."""

import queue
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress

from pyrecon.batch.layout import Job
from pyrecon.batch.outcomes import FileOutcome
from pyrecon.batch.tasks import check_and_measure, run_in
from pyrecon.batch.worker import Worker, WorkerDied, share_of_cores
from pyrecon.kernels.runtime import thread_count

_LEAST_MEMORY = 330_000_000  # of a worker that has loaded its libraries


def run_locally(jobs: Sequence[Job], workers: int | None, memory: int) -> Generator[FileOutcome, None, None]:
    """In the order in which they end. The first job is the largest: no more run at once than would fit of its size."""
    count = max(1, min(workers or thread_count(), len(jobs), memory // _LEAST_MEMORY))
    with _started(count) as team:
        needed = 0
        with suppress(WorkerDied):
            needed = team[0].call(check_and_measure, jobs[0])
        if count == 1 or count * needed <= memory:
            yield from _run_on(team, jobs, memory)
            return
    with _started(max(1, memory // needed)) as team:
        yield from _run_on(team, jobs, memory)


@contextmanager
def _started(count: int) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(Worker(share_of_cores(slot, count)))) for slot in range(count)]


def _run_on(team: list[Worker], jobs: Sequence[Job], memory: int) -> Iterator[FileOutcome]:
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in team:
        idle.put(worker)

    def run(job: Job) -> FileOutcome:
        worker = idle.get()
        try:
            return run_in(worker, job, memory // len(team))
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(len(team)) as threads:
        try:
            for future in as_completed([threads.submit(run, job) for job in jobs]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in team:
                worker.close()
