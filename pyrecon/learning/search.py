"""Grid search by successive halving: every setting gets a few epochs, and only the best go on."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from pyrecon.errors import InputError
from pyrecon.learning.twin_trial import Course, Trial
from pyrecon.methods.problem import Progress

# The share of the epochs after which trials are compared, and the share of all trials that then goes on.
_RUNGS = ((0.05, 1 / 3), (0.15, 1 / 6), (0.4, 1 / 12))
_FEWEST_KEPT = 2
_SECONDS_BETWEEN_RECORDS = 30
_SOONEST = 5  # epochs


class Journal(Protocol):
    """Keeps trials across an interruption."""

    def recall(self, course: Course, trials: Sequence[Trial]) -> None: ...

    def record(self, index: int, trial: Trial) -> None: ...


def search(course: Course, trials: list[Trial], journal: Journal | None, report: Callable[[Progress], None]) -> Trial:
    """Trains `trials` in place, and returns the best."""
    epochs = course.schedule.epochs
    rungs = [
        (min(epochs, max(_SOONEST, round(epochs * when))), max(_FEWEST_KEPT, math.ceil(len(trials) * share)))
        for when, share in _RUNGS
    ] + [(epochs, 1)]
    if journal:
        journal.recall(course, trials)
    entering, starts = (
        [len(trials)] + [min(len(trials), kept) for _, kept in rungs],
        [0] + [until for until, _ in rungs],
    )
    total = sum(
        count * (end - start) for count, (start, end) in zip(entering, itertools.pairwise(starts), strict=False)
    )
    done = itertools.count(1 + sum(trial.epochs for trial in trials))

    recorded = time.monotonic()

    def after_epoch(index: int, loss: float) -> None:
        nonlocal recorded
        if journal and time.monotonic() > recorded + _SECONDS_BETWEEN_RECORDS:
            journal.record(index, trials[index])
            recorded = time.monotonic()
        report(Progress("training", min(next(done), total), total, loss))

    for until, kept in rungs:
        for index, trial in enumerate(trials):
            before = trial.epochs, trial.status
            trial.advance(course, until, partial(after_epoch, index))
            if journal and before != (trial.epochs, trial.status):
                journal.record(index, trial)
            # A trial is dropped as soon as enough others have beaten it, which bounds the weights in memory.
            rivals = [i for i, rival in enumerate(trials[: index + 1]) if rival.state is not None]
            for loser in sorted(rivals, key=lambda i: trials[i].error(until))[kept:]:
                trials[loser].state = None
                trials[loser].status = trials[loser].status.replace("running", "pruned")
                if journal:
                    journal.record(loser, trials[loser])
    if not (left := [trial for trial in trials if trial.state is not None]):
        raise InputError("the training diverged: its loss grew without bound; lower learning_rate")
    return left[0]
