"""The default learned model: linear corrections to cubic splines."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pyrecon.kernels.correction import Correction, Corrector
from pyrecon.learning.design import Targets
from pyrecon.learning.examples import Examples, Split
from pyrecon.learning.fitting import fit_blends
from pyrecon.learning.hierarchy import LEVELS
from pyrecon.learning.recipes import Blend, cover, levels_of
from pyrecon.learning.tuning import MOST_STENCILS, choose_blends
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.traits import pace

_PACE_TOLERANCE = 1.6


@dataclass(frozen=True)
class Plan:
    """For each phase between two coarse snapshots, the blends in rising order of reach."""

    phases: list[list[Blend]]

    def describe(self) -> list[dict[str, Any]]:
        names = {-1: "everywhere", 0: "by edge", 1: "per cell"}
        return [
            {
                "radius_by_lag": cover(blend.members).radii,
                "blended_stencils": len(blend.members),
                "filters": [names.get(level, f"tiles of {level}") for level in levels_of(blend.members)],
                "point_means": blend.per_point,
                "modal_terms": any(member.modal for member in blend.members),
            }
            for *_, blend in self.phases
        ]


class StencilModel:
    """A snapshot takes the correction of the longest reach that the record allows there."""

    def __init__(self, lattice: Lattice, phases: list[list[Correction]], trained_pace: float) -> None:
        self._phases, self._pace = phases, trained_pace
        grid = lattice.coarse[:-1], lattice.fine[:-1], lattice.periodic[:-1], lattice.cells
        self._correctors: list[list[Corrector]] = [[correction.on(*grid) for correction in phase] for phase in phases]

    def correct(self, coarse: np.ndarray, fine: np.ndarray, lattice: Lattice) -> None:
        times, factor = coarse.shape[-1], len(self._phases)
        # Weights on other snapshots hold only at the time step that they were learned at.
        in_step = (
            times > 2
            and any(len(phase) > 1 for phase in self._phases)
            and self._pace / _PACE_TOLERANCE <= pace(coarse) <= self._pace * _PACE_TOLERANCE
        )
        for phase, (near, *far) in enumerate(self._correctors):
            target, end = fine[..., phase::factor], times - near.reach[1]
            if far and in_step and times > sum(far[0].reach):
                first, last = far[0].reach[0], times - far[0].reach[1]
                far[0].add(coarse, target, first, last)
                near.add(coarse, target, 0, first)
                near.add(coarse, target, last, end)
            else:
                near.add(coarse, target, 0, end)

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {
            _prefix(phase, reach) + member.name: getattr(correction, member.name)
            for phase, corrections in enumerate(self._phases)
            for reach, correction in enumerate(corrections)
            for member in fields(Correction)
        }
        return arrays, {"corrections": [len(phase) for phase in self._phases], "pace": self._pace}

    @classmethod
    def restore(cls, lattice: Lattice, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> "StencilModel":
        phases = [
            [
                Correction(*(arrays[_prefix(phase, reach) + m.name] for m in fields(Correction)))
                for reach in range(count)
            ]
            for phase, count in enumerate(settings["corrections"])
        ]
        return cls(lattice, phases, float(settings["pace"]))


def _prefix(phase: int, reach: int) -> str:
    return f"{phase}.{reach}." if phase or reach else ""


def choose_plan(split: Split, lagged: bool, report: Callable[[Progress], None]) -> Plan:
    """From the training and validation snapshots. Only a `lagged` model reads snapshots that it need not."""
    training, validation = [(part, part.shortfall()) for part in (split.training, split.validation)]
    factor, count = split.whole.time_factor, itertools.count(1)

    def tick() -> None:
        report(Progress("choosing filters", next(count), factor * MOST_STENCILS * len(LEVELS)))

    return Plan(
        [
            choose_blends(Targets(*training, phase), Targets(*validation, phase), phase > 0, lagged, tick)
            for phase in range(factor)
        ]
    )


def fit_plan(plan: Plan, examples: Examples) -> StencilModel:
    shortfall = examples.shortfall()
    phases = [fit_blends(blends, Targets(examples, shortfall, phase)) for phase, blends in enumerate(plan.phases)]
    return StencilModel(examples.lattice, phases, pace(examples.coarse) if examples.coarse.shape[-1] > 2 else 0.0)
