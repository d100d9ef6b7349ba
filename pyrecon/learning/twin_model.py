"""The twin decoder as a learned model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import jax
import numpy as np

from pyrecon.errors import InputError
from pyrecon.learning import twin_network as network
from pyrecon.learning.examples import Examples, Split
from pyrecon.learning.search import Journal, search
from pyrecon.learning.twin_factors import Factoring, Factors, as_matrices, matrix_view
from pyrecon.learning.twin_settings import ACTIVATIONS, Schedule, Setting
from pyrecon.learning.twin_trial import Course, Trial
from pyrecon.memory import free_memory
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_SNAPSHOTS_AT_ONCE = 16
_BYTES_PER_WEIGHT = 16  # of a paused trial: the weights, the best ones, and two moments


@dataclass(frozen=True)
class TwinModel:
    factoring: Factoring
    bias: np.ndarray  # the mean of what the splines miss: (component, fine row, fine column), scaled
    setting: Setting
    weights: Sequence[np.ndarray]

    @property
    def layers(self) -> int:
        """Hidden ones, of which the setting may use fewer. Each layer of both decoders has a matrix and a bias."""
        return len(self.weights) // 4 - 1

    def correct(self, coarse: np.ndarray, fine: np.ndarray, lattice: Lattice) -> None:
        coarse, phases = _at_fine_times(coarse, lattice)
        target, tree = matrix_view(fine, lattice), None
        for start in range(0, len(phases), _SNAPSHOTS_AT_ONCE):
            # Every batch has one size, so it is compiled once.
            chosen = np.arange(start, start + _SNAPSHOTS_AT_ONCE).clip(max=len(phases) - 1)
            factors = self.factoring(coarse[..., chosen], phases[chosen], lattice)
            shape = network.Architecture.of(factors, self.setting.width, self.layers, (self.setting.activation,))
            tree = tree or jax.device_put(
                jax.tree.unflatten(jax.tree.structure(network.skeleton(shape)[1]), self.weights)
            )
            added = network.predict(shape, tree, shape.choice(self.setting), factors)
            part = target[start : start + _SNAPSHOTS_AT_ONCE]
            part += ((np.asarray(added) + self.bias) * self.factoring.scale[:, None, None])[: len(part)].reshape(
                part.shape
            )

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {f"weights.{index}": array for index, array in enumerate(self.weights)}
        return {**asdict(self.factoring), "bias": self.bias, **arrays}, asdict(self.setting)

    @classmethod
    def restore(cls, lattice: Lattice, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> "TwinModel":
        setting = Setting(**settings)
        weights = [array for name, array in arrays.items() if name.startswith("weights.")]
        if setting.activation not in ACTIVATIONS or len(weights) < 4 * (setting.depth + 1):
            raise ValueError("its weights do not match its setting")
        return cls(Factoring(*(arrays[member.name] for member in fields(Factoring))), arrays["bias"], setting, weights)


def train_twin(
    split: Split,
    settings: Sequence[Setting],
    schedule: Schedule,
    seed: int,
    journal: Journal | None,
    report: Callable[[Progress], None],
) -> tuple[TwinModel, Trial, list[Trial]]:
    """The model of the best setting, its trial, and all trials."""
    factoring = Factoring.of(split.training)
    stretches = [_labelled(part, factoring) for part in (split.training, split.validation)]
    known = np.isfinite(stretches[0][1]).sum(axis=0)
    bias = (np.nansum(stretches[0][1], axis=0, dtype=float) / known.clip(1)).astype(np.float32)
    for _, targets, _ in stretches:
        targets -= bias
    depth = max(setting.depth for setting in settings)
    activations = tuple(dict.fromkeys(setting.activation for setting in settings))
    # The chosen device holds for this thread only, so the data is tied to it, and the trials' threads follow the data.
    training, validation = jax.device_put(stretches, jax.default_device.value)
    course = Course(training, validation, schedule, depth, activations, seed)
    del stretches
    largest = max(course.architecture(setting).weight_count for setting in settings)
    if (needed := largest * _BYTES_PER_WEIGHT * (3 + len(settings) // 3)) > free_memory():
        raise InputError(
            f"networks of {largest:,} weights need {needed / 1e9:,.1f} GB, more than the free memory; "
            "lower the width, search fewer settings, or use method 'auto'"
        )
    trials = [Trial(setting) for setting in settings]
    best = search(course, trials, journal, report)
    assert best.state is not None
    return TwinModel(factoring, bias, best.setting, jax.device_get(jax.tree.leaves(best.state["best"]))), best, trials


def _at_fine_times(coarse: np.ndarray, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    if lattice.refines_time:
        coarse = spline(coarse, replace(lattice, fine=(*lattice.coarse[:-1], lattice.fine[-1])))
    return coarse, lattice.places(-1) % 1


def _labelled(examples: Examples, factoring: Factoring) -> tuple[Factors, np.ndarray, np.ndarray]:
    """The loss is the RRMSE of the components about their levels and in their scales, so units do not matter."""
    lattice, scale = examples.lattice, factoring.scale[:, None, None]
    targets = np.array(as_matrices(examples.shortfall(), lattice) / scale, np.float32, order="C")
    snapshots = as_matrices(examples.fine, lattice)
    sizes = [np.nansum(np.square((snapshot - factoring.level[:, None, None]) / scale)) for snapshot in snapshots]
    return factoring(*_at_fine_times(examples.coarse, lattice), lattice), targets, np.array(sizes, np.float32)
