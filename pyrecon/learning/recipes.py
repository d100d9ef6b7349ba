"""Chooses a stencil and its penalties by validation, and fits a correction by that recipe."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pyrecon.kernels.correction import Correction
from pyrecon.learning.design import Design, Targets
from pyrecon.learning.hierarchy import BY_EDGE, EVERYWHERE, LEVELS, Hierarchy, partition
from pyrecon.learning.modal import Modes
from pyrecon.upscaling.stencils import ball

_SHARED_PENALTIES, _LOCAL_PENALTIES = (0.1, 60, 1500), (0.1, 2, 30, 200, 1000, 5000)  # in samples
_MODAL_TRIALS = list(itertools.product((4, 16, 48), (0.3, 1.0)))
_MOST_MODES = 64
_MOST_WEIGHTS = 1 << 25  # of the filters, and of the modal terms
_SEARCHED_WEIGHTS = 1 << 21  # the search looks at as many cells as have this many
_FEWEST_SEARCHED_CELLS = 1200
_MOST_TAPS = 400
_WORTH_IT = 0.998  # of the squared error


@dataclass(frozen=True)
class Recipe:
    radii: dict[int, float]  # of the stencil, by lag
    per_point: bool = True  # each point's time mean is learned
    penalties: tuple[tuple[int, float], ...] = ()  # of the levels that are used
    modal: tuple[int, float] | None = None
    error: float = np.inf  # on the validation snapshots

    @property
    def margins(self) -> tuple[int, int]:
        return -min(self.radii), max(self.radii)

    def taps(self, targets: Targets) -> np.ndarray:
        return ball(len(targets.examples.coarse), targets.examples.lattice.coarse[:-1], self.radii)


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


def searched_cells(targets: Targets) -> np.ndarray:
    """Whole tiles, so that every level is judged as it will be used."""
    tiles = partition(targets.examples.lattice, 8)
    share = _SEARCHED_WEIGHTS / (len(tiles) * targets.outputs * max(100, targets.examples.coarse.shape[-1] / 4))
    count = math.ceil(max(share, _FEWEST_SEARCHED_CELLS / len(tiles)) * (tiles.max() + 1))
    chosen = np.random.default_rng(0).permutation(tiles.max() + 1)[:count]
    return np.flatnonzero(np.isin(tiles, chosen))


def tune(
    recipe: Recipe,
    training: Targets,
    validation: Targets,
    margins: tuple[int, int],
    tick: Callable[[], None],
    levels: tuple[int, ...] = LEVELS,
) -> Recipe:
    """Adds the levels that help the validation snapshots within `margins`."""
    scaling, taps, cells = training.scaling(recipe.per_point), recipe.taps(training), searched_cells(training)
    design, check = Design(training, scaling, taps, recipe.margins), Design(validation, scaling, taps, margins)
    filters, penalties = Hierarchy(design, cells), []
    error = filters.error(check)
    for level in levels:
        if (filters.groups_after(level).max() + 1) * design.outputs * len(taps) > _MOST_WEIGHTS:
            break
        trials = _LOCAL_PENALTIES if level > 0 else _SHARED_PENALTIES
        steps = filters.steps(level, trials)
        errors = filters.trial_errors(check, level, steps)
        if errors[best := int(errors.argmin())] < _WORTH_IT * error:
            filters.take(level, steps[best])
            error = errors[best]
            penalties.append((level, trials[best]))
        tick()
    recipe = replace(recipe, penalties=tuple(penalties), error=error)
    if levels == LEVELS and recipe.per_point and len((modes := _modes(design)).encoder):
        errors = modes.trial_errors(filters, check, cells, _MODAL_TRIALS)
        if errors.min() < _WORTH_IT**5 * error:
            return replace(recipe, modal=_MODAL_TRIALS[errors.argmin()], error=errors.min())
    return recipe


def means_carry_over(recipe: Recipe, training: Targets, validation: Targets) -> bool:
    """Whether each point's time mean in the training snapshots says anything about later ones."""
    with_means, without = (
        tune(
            replace(recipe, per_point=choice), training, validation, recipe.margins, lambda: None, (EVERYWHERE, BY_EDGE)
        )
        for choice in (True, False)
    )
    # The local filters and the modal terms, which are not tried here, gain from the means too.
    return bool(with_means.error <= 1.05 * without.error)


def fit(recipe: Recipe, targets: Targets) -> Correction:
    scaling = targets.scaling(recipe.per_point)
    design = Design(targets, scaling, recipe.taps(targets), recipe.margins)
    cells = np.arange(design.cells)
    filters = Hierarchy(design, cells)
    for level, penalty in recipe.penalties:
        filters.take(level, filters.steps(level, [penalty])[0])
    correction = Correction(
        scaling.scale, scaling.centre, design.taps, filters.groups.astype(np.int32), filters.weights
    )
    if recipe.modal is None or not len((modes := _modes(design)).encoder):
        return replace(correction, local=scaling.bias[..., None])
    decoder = np.concatenate([modes.decoder(filters, part) for part in design.chunks(cells)])
    local = np.concatenate([scaling.bias[..., None], decoder * modes.shrinkage(*recipe.modal)], axis=-1)
    return replace(correction, encoder=modes.encoder, local=local)


def _modes(design: Design) -> Modes:
    return Modes(design, min(_MOST_MODES, _MOST_WEIGHTS // (design.cells * design.outputs)))
