"""What a worker process does with a job. The libraries are imported there alone."""

import time
import warnings
from contextlib import suppress
from dataclasses import replace

from pyrecon.batch.layout import Job
from pyrecon.batch.outcomes import FileOutcome
from pyrecon.batch.records import Record
from pyrecon.batch.worker import Worker, WorkerDied
from pyrecon.errors import InputError
from pyrecon.files.problems import one_line


def run_in(worker: Worker, job: Job, memory: int) -> FileOutcome:
    """Whatever goes wrong fails this job alone, and leaves no draft."""
    try:
        return worker.call(_run, job, memory)
    except (InputError, WorkerDied) as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; set a limit with --memory, as in --memory 2GB"
    except Exception as error:  # on damaged bytes the format libraries raise nearly every kind there is
        message = f"{type(error).__name__}: {one_line(error)}"
    with suppress(InputError, OSError):  # on a full disk the claim stays, which does no harm
        Record(job).sign(None)
    return FileOutcome.failure(job, message)


def check_and_measure(job: Job) -> int:
    """The memory that a job needs, or 0 if its input cannot be used. Raises what would fail every job."""
    from pyrecon.processing import memory_needed

    job.operation.prepared()
    job.source.solid_option()
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return memory_needed(job.operation, job.source, job.output)
    return 0


def _run(job: Job, memory: int) -> FileOutcome:
    from pyrecon.api.chunked.pieces import known_error
    from pyrecon.processing import process_file

    start, record = time.perf_counter(), Record(job)
    record.claim()
    with warnings.catch_warnings(record=True) as caught:
        operation = replace(job.operation, settings={**job.operation.settings, "progress": False})
        result, summary = process_file(operation, job.source, replace(job.output, overwrite=True), memory)
        if "expected_error" not in summary:
            summary["expected_error"] = known_error(result)
    summary["warnings"] = [str(warning.message).removeprefix(f"{job.source.name}: ") for warning in caught]
    summary["seconds"] = time.perf_counter() - start
    record.sign(summary)
    return FileOutcome(job.name, job.output.path, "done", summary)
