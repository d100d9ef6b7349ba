"""The three ways to run a contender. Each works in a folder of its own, and yields a cold run and then a warm one."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import common
from benchmarks.commands import PYRECON, run_program
from benchmarks.suite.tasks import EXAMPLES, GIVEN

ANSWER, MODEL = Path("out/given.npy"), Path("model")
_SNAPSHOT_PEER_VALUES = 1 << 20


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    answer: np.ndarray | None


@dataclass
class Inputs:
    """What a task has handed out."""

    folder: Path
    factor: int
    builds: Path  # a folder that lasts for the whole suite

    def __post_init__(self) -> None:
        self.given = np.load(self.folder / GIVEN, mmap_mode="r")
        self.axes = f"c{'xyz'[: self.given.ndim - 2]}t"

    @cached_property
    def examples(self) -> np.ndarray | None:
        return np.load(self.folder / EXAMPLES) if (self.folder / EXAMPLES).exists() else None

    def command(self, line: str) -> list[str]:
        paths = {"given": self.folder / GIVEN, "examples": self.folder / EXAMPLES, "answer": ANSWER, "model": MODEL}
        words = [word.format(factor=self.factor, **paths) for word in line.split()]
        return [*PYRECON, *words, "--axes", self.axes]


@dataclass(frozen=True)
class Call:
    """In Python. The peak is that beyond the input, and `answer` turns the outcome into a series, untimed."""

    function: Callable[[Inputs], Any]
    answer: Callable[[Any, Inputs], np.ndarray] | None = lambda outcome, _: outcome.data
    by_snapshot: bool = False  # it is then given only the first snapshots of a large series, and its time is scaled

    def runs(self, inputs: Inputs) -> Iterator[Run]:
        times = inputs.given.shape[-1]
        count = min(times, max(1, _SNAPSHOT_PEER_VALUES // inputs.given[..., 0].size)) if self.by_snapshot else times
        inputs.given, _ = np.array(inputs.given[..., :count]), inputs.examples
        if count < times:
            cold, warm = self._run(inputs), self._run(inputs)
            left_out = warm.seconds * (times / count - 1)
            yield from (Run(run.seconds + left_out, run.peak_bytes, run.answer) for run in (cold, warm))
        else:
            yield self._run(inputs)
            yield self._run(inputs)

    def _run(self, inputs: Inputs) -> Run:
        _clear_output()
        before, start = common.reset_peak_memory(), time.perf_counter()
        outcome = self.function(inputs)
        seconds, peak = time.perf_counter() - start, common.memory("VmHWM") - before
        return Run(seconds, peak, self.answer(outcome, inputs) if self.answer else None)


@dataclass(frozen=True)
class Command:
    """From process start to exit, with the whole process's peak. `then` is an untimed line that writes the answer."""

    line: str
    then: str | None = None

    def runs(self, inputs: Inputs) -> Iterator[Run]:
        for _ in range(2):
            _clear_output()
            done = run_program(*inputs.command(self.line))
            if self.then:
                run_program(*inputs.command(self.then))
            yield Run(done.seconds, done.peak_bytes, np.load(ANSWER, mmap_mode="r") if ANSWER.exists() else None)


@dataclass(frozen=True)
class Native:
    """Through libpyrecon, a snapshot at a time. `plan` is "fill", "cubic" or a model file."""

    plan: str

    def runs(self, inputs: Inputs) -> Iterator[Run]:
        from tests.native_build import build, cmake_dir

        if not (program := inputs.builds / "series").exists():
            build(
                Path(__file__).with_name("native"), inputs.builds, pyrecon_DIR=cmake_dir(), CMAKE_BUILD_TYPE="Release"
            )
        given = inputs.given
        np.ascontiguousarray(np.moveaxis(given, -1, 0)).tofile("snapshots")
        threads = len(os.sched_getaffinity(0))
        done = run_program(
            program, self.plan, "snapshots", "results", given.dtype, threads, inputs.factor, *given.shape
        )
        shape, seconds = (line.split() for line in done.output.splitlines())
        results = np.memmap("results", given.dtype, "r").reshape(-1, *map(int, shape))
        yield from (Run(float(taken), done.peak_bytes, np.moveaxis(results, 0, -1)) for taken in seconds)


def _clear_output() -> None:
    shutil.rmtree(ANSWER.parent, ignore_errors=True)
    ANSWER.parent.mkdir()
