"""A process that runs calls one at a time, on cores of its own, and ends when its parent does.

A pool from the standard library would break as a whole when one process is killed, outlive a killed parent, run
the user's script again in each process, and fail to start inside a Dask worker.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pyrecon.kernels.runtime import thread_count
from pyrecon.startup import forgo_dask, prepare_process

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Ctrl-C reaches every process of a terminal, and is the parent's to act on.
_START = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from pyrecon.batch.worker import serve; serve()"


class WorkerDied(Exception):
    """The process ended during a call."""


def share_of_cores(slot: int, slots: int) -> list[int]:
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(thread_count()))
    return (
        cores[slot * len(cores) // slots : (slot + 1) * len(cores) // slots]
        if slots <= len(cores)
        else [cores[slot % len(cores)]]
    )


class Worker:
    """A process that has died is replaced at the next call."""

    def __init__(self, cores: list[int]) -> None:
        self._cores, self._closed, self._lock = cores, False, threading.Lock()
        self._process = self._start()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        request = pickle.dumps((function, arguments))
        with self._lock:
            if not self._closed and self._process.poll() is not None:
                self._process = self._start()
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
            succeeded, value = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise WorkerDied(_cause_of_death(self._stop())) from None
        if not succeeded:
            raise value
        return value

    def close(self) -> None:
        """From any thread. A call in progress raises WorkerDied."""
        with self._lock:
            self._closed = True
        self._stop()

    def _start(self) -> Any:
        environment = {
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # workers share a GPU
            **os.environ,
            **dict.fromkeys(_THREAD_VARIABLES, str(len(self._cores))),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [sys.executable, "-P", "-c", _START, *map(str, self._cores)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def _stop(self) -> int:
        with suppress(OSError), self._process:
            self._process.kill()
        return self._process.wait()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its worker ended with status {status}; run this file alone to see why"
    return f"its worker was stopped ({signal.strsignal(-status)}), perhaps for lack of memory; run the batch again"


def serve() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, map(int, sys.argv[1:]))
    # What a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    prepare_process()
    forgo_dask()
    import pyrecon.processing  # noqa: F401 (in all workers at once, while one measures the first job)

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        function, arguments = requests.get()
        try:
            reply = pickle.dumps((True, function(*arguments)))
        except Exception as error:
            reply = pickle.dumps((False, error))
        with suppress(BrokenPipeError):
            replies.write(reply)
            replies.flush()
        gc.collect(1)  # a report's figures are cycles, which `prepare_process` would let pile up


def _listen(requests: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, however it does."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)
