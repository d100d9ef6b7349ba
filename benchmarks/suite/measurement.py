"""One contender on one task, in a process of its own that is stopped if it takes too much. Linux only."""

import multiprocessing
import os
import tempfile
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from benchmarks.commands import run_program
from benchmarks.suite.contenders import CONTENDERS
from benchmarks.suite.interfaces import Inputs
from benchmarks.suite.tasks import Scorer

_SPARE_BYTES = 1 << 30
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Setting:
    folder: Path  # with the task's files
    builds: Path
    factor: int
    scorer: Scorer
    threads: int
    limit: float  # seconds after which a run is stopped
    once: float  # seconds of a cold run above which no warm one follows


def measure(contender: int, setting: Setting) -> dict[str, Any]:
    """The figures, and perhaps a `note`."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    cores = os.sched_getaffinity(0)
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(dir=setting.folder) as folder:
        # Libraries count the cores as they load, so the child must start with its share.
        os.sched_setaffinity(0, sorted(cores)[: setting.threads])
        process = context.Process(target=_child, args=(contender, setting, folder, theirs))
        process.start()
        os.sched_setaffinity(0, cores)
        theirs.close()
        try:
            while not (excess := _wait(ours, setting.limit)):
                figures |= ours.recv()
            figures["note"] = excess
        except EOFError:
            figures = figures or {"note": "the process died"}
        finally:
            _stop(process.pid)
            process.join()
    return figures


def _wait(pipe: Connection, limit: float) -> str | None:
    """Until there is a message, or else a reason to give up."""
    deadline = time.monotonic() + limit
    while not pipe.poll(_POLL_SECONDS):
        if time.monotonic() > deadline:
            return f"stopped after {limit:g} s"
        if psutil.virtual_memory().available < _SPARE_BYTES:
            return "stopped: out of memory"
    return None


def _stop(pid: int) -> None:
    child = psutil.Process(pid)
    for running in (*child.children(recursive=True), child):
        with suppress(psutil.NoSuchProcess):
            running.kill()


def _child(number: int, setting: Setting, folder: str, pipe: Connection) -> None:
    os.chdir(folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    warnings.simplefilter("ignore")
    contender, inputs = CONTENDERS[number], Inputs(setting.folder, setting.factor, setting.builds)
    try:
        if contender.training:
            run_program(*inputs.command(contender.training))
            pipe.send({})
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder}/jax"
        runs = contender.way.runs(inputs)
        for state in "cold", "warm":
            start, run = time.monotonic(), next(runs)
            figures: dict[str, Any] = {f"{state}_s": run.seconds, f"{state}_peak_mb": run.peak_bytes / 1e6}
            if run.answer is not None:
                figures["error_percent"], unfilled = setting.scorer.score(run.answer)
                figures |= {"note": f"leaves {unfilled:.2%} as NaN"} if unfilled else {}
            pipe.send(figures)
            if min(run.seconds, time.monotonic() - start) > setting.once:
                break
            del run
    except Exception as error:  # a peer may not take this kind of data
        pipe.send({"note": f"{type(error).__name__}: {str(error).strip().rpartition(chr(10))[2][:120]}"})
