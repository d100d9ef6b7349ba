"""Grid search by successive halving: every setting gets a few epochs, and only the best go on."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Protocol

from pyrecon.errors import InputError
from pyrecon.kernels.runtime import thread_count
from pyrecon.learning.twin_trial import Course, Trial
from pyrecon.methods.problem import Progress

# The share of the epochs after which trials are compared, and the share of all trials that then goes on.
_RUNGS = ((0.01, 1 / 3), (0.03, 1 / 8), (0.12, 1 / 18))
_FEWEST_KEPT = 2
_SOONEST = 5  # epochs
_SECONDS_BETWEEN_RECORDS = 30


class Journal(Protocol):
    """Keeps trials across an interruption."""

    def recall(self, course: Course, trials: Sequence[Trial]) -> None: ...

    def record(self, index: int, trial: Trial) -> None: ...


def search(course: Course, trials: list[Trial], journal: Journal | None, report: Callable[[Progress], None]) -> Trial:
    """Trains `trials` in place, one on each core, and returns the best. The outcome does not depend on the cores."""
    epochs, count = course.schedule.epochs, len(trials)
    ends = [min(epochs, max(_SOONEST, round(epochs * when))) for when, _ in _RUNGS] + [epochs]
    kept = [min(count, max(_FEWEST_KEPT, math.ceil(count * share))) for _, share in _RUNGS] + [1]
    total = sum(n * (end - start) for n, start, end in zip([count, *kept], [0, *ends], ends, strict=False))
    if journal:
        journal.recall(course, trials)
    run = _Run(course, trials, journal, report, total)
    with ThreadPoolExecutor(thread_count()) as pool:
        try:
            for until, survivors in zip(ends, kept, strict=True):
                for index in pool.map(partial(run.advance, until), range(count)):
                    run.prune(index, until, survivors)
        finally:
            run.stopped.set()
    if not (left := [trial for trial in trials if trial.state is not None]):
        raise InputError("the training diverged: its loss grew without bound; lower learning_rate")
    return left[0]


class _Run:
    def __init__(
        self,
        course: Course,
        trials: list[Trial],
        journal: Journal | None,
        report: Callable[[Progress], None],
        total: int,
    ) -> None:
        self._course, self._trials, self._journal, self._report, self._total = course, trials, journal, report, total
        self._done, self._reporting = sum(trial.epochs for trial in trials), threading.Lock()
        self.stopped = threading.Event()

    def advance(self, until: int, index: int) -> int:
        trial, recorded = self._trials[index], time.monotonic()

        def after_epoch(loss: float) -> None:
            nonlocal recorded
            with self._reporting:
                self._done += 1
                self._report(Progress("training", min(self._done, self._total), self._total, loss))
            if self.stopped.is_set():
                raise CancelledError
            if time.monotonic() > recorded + _SECONDS_BETWEEN_RECORDS:
                self._record(index)
                recorded = time.monotonic()

        if trial.status == "running" and trial.epochs < until and not self.stopped.is_set():
            try:
                trial.advance(self._course, until, after_epoch)
            finally:
                self._record(index)
        return index

    def prune(self, last: int, until: int, survivors: int) -> None:
        """A trial is dropped as soon as enough others have beaten it, which bounds the weights in memory."""
        rivals = [index for index in range(last + 1) if self._trials[index].state is not None]
        for loser in sorted(rivals, key=lambda index: self._trials[index].error(until))[survivors:]:
            trial = self._trials[loser]
            trial.state, trial.status = None, trial.status.replace("running", "pruned")
            self._record(loser)

    def _record(self, index: int) -> None:
        if self._journal:
            self._journal.record(index, self._trials[index])
