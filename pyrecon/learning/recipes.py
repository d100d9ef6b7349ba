"""What a correction is made from: stencils, the levels and penalties of their filters, and their shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pyrecon.learning.design import Targets
from pyrecon.learning.hierarchy import LEVELS, groups_of
from pyrecon.upscaling.stencils import ball

MOST_WEIGHTS = 1 << 25  # of the filters, and of the modal terms
_MOST_TAPS = 400


@dataclass(frozen=True, eq=False)
class Recipe:
    radii: dict[int, float]  # of the stencil, by lag
    penalties: tuple[tuple[int, float], ...] = ()  # of the levels that are used
    modal: tuple[int, float] | None = None

    @property
    def margins(self) -> tuple[int, int]:
        return -min(self.radii), max(self.radii)

    def taps(self, targets: Targets) -> np.ndarray:
        return ball(len(targets.examples.coarse), targets.examples.lattice.coarse[:-1], self.radii)


@dataclass(frozen=True)
class Blend:
    """The mean of several recipes' corrections. It is one correction, on a stencil that covers theirs."""

    members: tuple[Recipe, ...]
    per_point: bool  # each point's time mean is learned


def cover(recipes: Sequence[Recipe]) -> Recipe:
    """The smallest stencil that holds theirs."""
    lags = sorted({lag for recipe in recipes for lag in recipe.radii})
    return Recipe({lag: max(recipe.radii.get(lag, 0) for recipe in recipes) for lag in lags})


def levels_of(recipes: Sequence[Recipe]) -> list[int]:
    used = {level for recipe in recipes for level, _ in recipe.penalties}
    return [level for level in LEVELS if level in used]


def fits_in_memory(stencil: Recipe, levels: Iterable[int], targets: Targets) -> bool:
    filters = groups_of(targets.examples.lattice, levels).max() + 1
    return filters * targets.outputs * len(stencil.taps(targets)) <= MOST_WEIGHTS


def candidates(targets: Targets, between: bool, lagged: bool) -> list[Recipe]:
    """Stencils from narrow to wide. One `between` two snapshots reads both, and a `lagged` one reads further."""
    dims = targets.examples.lattice.dims
    radii = {1: (1.6, 3.6), 2: (1.6, 2.6, 3.6), 3: (1.7, 2.6)}[dims]
    own = (0, 1) if between else (0,)
    if lagged:
        near, far = (-1, own[-1] + 1), (-2, own[-1] + 2)
        stencils = [dict.fromkeys(own, radius) | dict.fromkeys(near, radii[0]) for radius in radii[:2]]
        stencils.append(stencils[-1] | dict.fromkeys(far, 0.9))
    else:
        stencils = [dict.fromkeys(own, radius) for radius in radii]
    recipes = [recipe for recipe in map(Recipe, stencils) if len(recipe.taps(targets)) <= _MOST_TAPS]
    return recipes or ([] if lagged else [Recipe(dict.fromkeys(own, 0.9))])
