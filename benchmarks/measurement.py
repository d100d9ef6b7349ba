"""One contender on one series, in a process of its own: cold, then warm. Linux only."""

import multiprocessing
import os
import resource
import tempfile
import time
import warnings
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil

from benchmarks import common
from benchmarks.contenders import COARSE, CONTENDERS, FACTOR, GAPPY

_PEER_VALUES = 1 << 20


@dataclass(frozen=True)
class Case:
    source: tuple[int, ...] | str  # the shape of generated waves, or a file with a complete series
    gaps: float = 0.4
    order: str = "C"
    dtype: str = "float32"
    threads: int = 2

    def truth(self) -> np.ndarray:
        if isinstance(self.source, tuple):
            return common.waves(self.source, self.dtype)
        import pyrecon
        from pyrecon.api.series import open_series

        return open_series(pyrecon.read(self.source)).working_copy().astype(self.dtype)


def measure(case: Case, contender: int, limit: float) -> dict[str, Any]:
    """The figures, or a `problem`. A run that takes over `limit` seconds is stopped."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    cores = os.sched_getaffinity(0)
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        # Libraries count the cores as they load, so the child must start with its share.
        os.sched_setaffinity(0, sorted(cores)[: case.threads])
        process = context.Process(target=_child, args=(case, contender, folder, theirs))
        process.start()
        os.sched_setaffinity(0, cores)
        theirs.close()
        try:
            while ours.poll(limit):
                figures |= ours.recv()
            figures["problem"] = f"over {limit:g} s"
            child = psutil.Process(process.pid)
            for running in (*child.children(recursive=True), child):
                running.kill()
        except EOFError:
            pass
        process.join()
    return figures if "warm_s" in figures else {"problem": "the process died"} | figures


def _child(case: Case, number: int, folder: str, pipe: Connection) -> None:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder}/jax"
    warnings.simplefilter("ignore")
    contender = CONTENDERS[number]
    truth, inputs, scored = _task(contender.task, case)
    os.chdir(folder)
    values = truth.size
    part = (..., slice(max(1, _PEER_VALUES // truth[..., 0].size) if contender.by_snapshot else None))
    fluctuations = truth - np.nanmean(truth, axis=-1 if truth.shape[-1] > 1 else None, keepdims=True)
    truth, scored, size = truth[part], scored[part], np.linalg.norm(fluctuations[part][scored[part]])
    del fluctuations
    inputs[0] = np.asarray(inputs[0][part], order=case.order)
    if contender.interface == "command":
        for name, array in zip([GAPPY if contender.task == "repair" else COARSE, "examples.npy"], inputs, strict=False):
            np.save(name, array)
    pipe.send({"values": values})
    seconds: dict[str, float] = {}
    for run in ("cold", "warm"):
        before, start = common.reset_peak_memory(), time.perf_counter()
        try:
            estimate = contender.run(*inputs)
        except Exception as error:  # a peer may not take this kind of data
            pipe.send({"problem": f"{type(error).__name__}: {str(error)[:80]}"})
            return
        seconds[run] = time.perf_counter() - start
        # The snapshots that were left out would have run warm.
        rest = seconds.get("warm", 0) * (values / truth.size - 1)
        figures = {f"{name}_s": taken + rest for name, taken in seconds.items()}
        if run == "cold":
            of_commands = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            figures["peak_mb"] = (
                of_commands if contender.interface == "command" else common.memory("VmHWM") - before
            ) / 1e6
        if estimate is not None:
            figures["error_percent"] = float(100 * np.linalg.norm((estimate - truth)[scored]) / size)
        pipe.send(figures)


def _task(task: str, case: Case) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """(the truth, the contender's arguments, where it is scored)."""
    truth = case.truth()
    if task == "decompose":
        return truth, [np.nan_to_num(truth)], np.isfinite(truth)
    if task == "repair":
        gappy = common.remove_at_random(truth.copy(), case.gaps)
        return truth, [gappy], np.isnan(gappy) & np.isfinite(truth)
    fine = truth[:, *(slice((n - 1) // FACTOR * FACTOR + 1) for n in truth.shape[1:-1])]
    examples = fine.shape[-1] * 4 // 5 if task == "learn" else 0
    lattice = (slice(None), *[slice(None, None, FACTOR)] * (truth.ndim - 2))
    scored = np.isfinite(fine[..., examples:])
    scored[lattice] = False
    inputs = [fine[lattice][..., examples:].copy()] + [fine[..., :examples].copy()] * (task == "learn")
    return fine[..., examples:], inputs, scored
