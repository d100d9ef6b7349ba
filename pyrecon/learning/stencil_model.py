"""The default learned model: linear corrections to cubic splines."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pyrecon.kernels.correction import Correction, Corrector
from pyrecon.learning import recipes
from pyrecon.learning.design import Targets
from pyrecon.learning.examples import Examples, Split
from pyrecon.learning.hierarchy import LEVELS
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.traits import pace

_LAGS_MUST_SAVE = 0.02  # of the squared error
_FEWEST_LAGGED_CHECKS = 3  # validation snapshots
_PACE_TOLERANCE = 1.6
_MOST_TRIALS = 6  # for each phase


@dataclass(frozen=True)
class Plan:
    """For each phase between two coarse snapshots, the recipes in rising order of reach."""

    phases: list[list[recipes.Recipe]]

    def describe(self) -> list[dict[str, Any]]:
        names = {-1: "everywhere", 0: "by edge", 1: "per cell"}
        return [
            {
                "radius_by_lag": dict(sorted(recipe.radii.items())),
                "filters": [names.get(level, f"tiles of {level}") for level, _ in recipe.penalties],
                "point_means": recipe.per_point,
                "modal_terms": recipe.modal is not None,
            }
            for *_, recipe in self.phases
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
        report(Progress("choosing filters", next(count), factor * _MOST_TRIALS * len(LEVELS)))

    return Plan(
        [
            _choose(Targets(*training, phase), Targets(*validation, phase), phase > 0, lagged, tick)
            for phase in range(factor)
        ]
    )


def _choose(
    training: Targets, validation: Targets, between: bool, lagged: bool, tick: Callable[[], None]
) -> list[recipes.Recipe]:
    narrow = recipes.candidates(training, between, lagged=False)
    per_point = recipes.means_carry_over(narrow[0], training, validation)

    def best(candidates: list[recipes.Recipe], margins: tuple[int, int]) -> recipes.Recipe:
        tuned = [recipes.tune(replace(r, per_point=per_point), training, validation, margins, tick) for r in candidates]
        return min(tuned, key=lambda recipe: recipe.error)

    near = best(narrow, narrow[0].margins)
    spare = min(part.examples.coarse.shape[-1] for part in (training, validation)) - _FEWEST_LAGGED_CHECKS
    wide = [r for r in recipes.candidates(training, between, lagged=True) if lagged and sum(r.margins) <= spare]
    if not wide:
        return [near]
    far, rival = best(wide, wide[-1].margins), best([replace(near, modal=None)], wide[-1].margins)
    return [near, far] if far.error < (1 - _LAGS_MUST_SAVE) * rival.error else [near]


def fit_plan(plan: Plan, examples: Examples) -> StencilModel:
    shortfall = examples.shortfall()
    phases = [
        [recipes.fit(recipe, Targets(examples, shortfall, phase)) for recipe in chosen]
        for phase, chosen in enumerate(plan.phases)
    ]
    return StencilModel(examples.lattice, phases, pace(examples.coarse) if examples.coarse.shape[-1] > 2 else 0.0)
