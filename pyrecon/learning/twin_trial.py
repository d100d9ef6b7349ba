"""The training of one setting of the twin decoder. It can pause after any epoch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from pyrecon.learning import twin_network as network
from pyrecon.learning.twin_settings import Schedule, Setting

_EXPLODED = 100  # times the loss of the splines
_SLOWDOWNS = 4  # the rate halves this often before the patience runs out


@dataclass(frozen=True)
class Course:
    """What all trials share."""

    training: network.Labelled
    validation: network.Labelled
    schedule: Schedule
    depth: int  # the greatest
    activations: tuple[str, ...]
    seed: int

    def architecture(self, setting: Setting) -> network.Architecture:
        return network.Architecture.of(self.training[0], setting.width, self.depth, self.activations)

    def first_state(self, setting: Setting) -> dict[str, Any]:
        weights = network.first_weights(self.architecture(setting), self.seed)
        return {"weights": weights, "moments": network.first_moments(weights), "best": weights}


@dataclass
class Trial:
    setting: Setting
    status: str = "running"  # then "finished", "stopped early", "pruned" or "diverged"
    training_losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    first_loss: float = math.nan
    slowdown: float = 1.0
    state: dict[str, Any] | None = None

    @property
    def epochs(self) -> int:
        return len(self.validation_losses)

    def error(self, epochs: int | None = None) -> float:
        """The lowest validation loss within so many epochs."""
        return min(self.validation_losses[:epochs], default=math.inf)

    def advance(self, course: Course, until: int, tick: Callable[[float], None]) -> None:
        setting, schedule = self.setting, course.schedule
        state = self.state = self.state or jax.device_put(course.first_state(setting))
        count, shape = len(course.training[2]), course.architecture(setting)
        size, choice = min(setting.batch_size, count), shape.choice(setting)
        while self.status == "running" and self.epochs < until:
            order = np.random.default_rng([course.seed, self.epochs]).permutation(count)
            batches = np.resize(order, (-(-count // size), size)).astype(np.int32)
            rate = np.float32(setting.learning_rate * self.slowdown)
            state["weights"], state["moments"], losses = network.run_epoch(
                shape, state["weights"], state["moments"], choice, rate, batches, course.training, course.validation
            )
            training, validation, first = np.asarray(losses).tolist()
            self.first_loss = self.first_loss if self.epochs else first
            if not training + validation < _EXPLODED * max(self.first_loss, 1.0):
                self.status, self.state = "diverged", None
                return
            if validation < self.error():
                state["best"] = state["weights"]
            self.training_losses.append(training)
            self.validation_losses.append(validation)
            self._follow(schedule)
            tick(validation)

    def _follow(self, schedule: Schedule) -> None:
        stale = self.epochs - 1 - self.validation_losses.index(self.error())
        if stale >= schedule.patience:
            self.status = "stopped early"
        elif self.epochs >= schedule.epochs:
            self.status = "finished"
        elif stale and stale % max(1, schedule.patience // _SLOWDOWNS) == 0:
            self.slowdown /= 2
