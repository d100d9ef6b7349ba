"""Chooses the stencils of a correction, their levels and their penalties, by validation."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pyrecon.learning.design import Design, Targets
from pyrecon.learning.hierarchy import BY_EDGE, EVERYWHERE, LEVELS, Hierarchy, partition
from pyrecon.learning.modal import Modes
from pyrecon.learning.recipes import Blend, Recipe, candidates, cover, fits_in_memory, levels_of

MOST_STENCILS = 6

_SHARED_PENALTIES = (0.1, 60, 1500)  # in samples
_LOCAL_PENALTIES = (0.01, 0.2, 2, 12, 60, 250, 1000, 5000)
_MODAL_TRIALS = list(itertools.product((4, 16, 48), (0.3, 1.0)))
_SEARCHED_WEIGHTS = 1 << 21  # the search looks at as many cells as have this many
_FEWEST_SEARCHED_CELLS = 1200
_WORTH_IT = 0.998  # of the squared error
_LAGS_MUST_SAVE = 0.02
_FEWEST_LAGGED_CHECKS = 3  # validation snapshots
_MOST_MEMBERS = 3
_PRICE_OF_TAPS = 0.04  # twice as many must save 3% of the squared error


@dataclass(frozen=True, eq=False)
class _Tuned:
    recipe: Recipe
    misses: np.ndarray  # (searched value, validation snapshot that has the recipe's margins)

    def within(self, margins: tuple[int, int]) -> np.ndarray:
        before, after = np.subtract(margins, self.recipe.margins)
        return self.misses[:, before : self.misses.shape[1] - after]


def choose_blends(
    training: Targets, validation: Targets, between: bool, lagged: bool, tick: Callable[[], None]
) -> list[Blend]:
    """One for every snapshot and, if `lagged` and it helps, one that reads further in time."""
    tuner, narrow = _Tuner(training, validation), candidates(training, between, lagged=False)
    per_point = tuner.means_carry_over(narrow[0])
    spare = min(part.examples.coarse.shape[-1] for part in (training, validation)) - _FEWEST_LAGGED_CHECKS
    wide = [recipe for recipe in candidates(training, between, lagged=True) if lagged and sum(recipe.margins) <= spare]
    tuned = [tuner.tune(recipe, per_point, tick) for recipe in narrow + wide]

    def best(among: list[_Tuned], margins: tuple[int, int]) -> list[_Tuned]:
        return _best_mean(among, partial(_cost, margins=margins, targets=training), tuner.most_members)

    chosen = [near := best(tuned[: len(narrow)], narrow[0].margins)]
    if wide:
        far = best(tuned, margins := wide[-1].margins)
        helps = _cost(far, margins, training) < (1 - _LAGS_MUST_SAVE) * _cost(near, margins, training)
        if helps and any(member.recipe.margins != narrow[0].margins for member in far):
            chosen.append(far)
    return [Blend(tuple(member.recipe for member in members), per_point) for members in chosen]


def _best_mean(tuned: list[_Tuned], cost: Callable[[list[_Tuned]], float], most: int) -> list[_Tuned]:
    """Stencils overfit in different ways, so the mean of a few is usually better than the best of them."""
    best = min(([first] for first in tuned), key=cost)
    while len(best) < min(most, len(tuned)):
        grown = min(([*best, other] for other in tuned if other not in best), key=cost)
        if not cost(grown) < _WORTH_IT * cost(best):
            break
        best = grown
    return best


def _cost(members: list[_Tuned], margins: tuple[int, int], targets: Targets) -> float:
    """The error of their mean, raised a little for the time that it takes to apply."""
    recipes = [member.recipe for member in members]
    stencil = cover(recipes)
    if not fits_in_memory(stencil, levels_of(recipes), targets):
        return math.inf
    return _error(members, margins) * len(stencil.taps(targets)) ** _PRICE_OF_TAPS


def _error(members: list[_Tuned], margins: tuple[int, int]) -> float:
    total = sum(member.within(margins) for member in members)
    return float(np.square(total).sum(dtype=float)) / len(members) ** 2


class _Tuner:
    def __init__(self, training: Targets, validation: Targets) -> None:
        self._training, self._validation, self._cells = training, validation, _searched_cells(training)
        self._scaling = cache(training.scaling)
        self._likely: dict[int, Sequence[float]] = {}  # by level
        # Each member is fitted on all cells. Where the search sees few of them, that would outweigh the search.
        is_small = 2 * len(self._cells) >= math.prod(training.examples.lattice.coarse[:-1])
        self.most_members = _MOST_MEMBERS if is_small else 1

    def means_carry_over(self, stencil: Recipe) -> bool:
        """Whether each point's time mean in the training snapshots says anything about later ones."""
        with_means, without = (
            _error([self.tune(stencil, choice, lambda: None, (EVERYWHERE, BY_EDGE))], stencil.margins)
            for choice in (True, False)
        )
        # The local filters and the modal terms, which are not tried here, gain from the means too.
        return with_means <= 1.05 * without

    def tune(
        self, recipe: Recipe, per_point: bool, tick: Callable[[], None], levels: tuple[int, ...] = LEVELS
    ) -> _Tuned:
        """Adds the levels that help, and then the modal terms."""
        scaling, taps, cells = self._scaling(per_point), recipe.taps(self._training), self._cells
        design, check = (Design(part, scaling, taps, recipe.margins) for part in (self._training, self._validation))
        filters, penalties = Hierarchy(design, cells), dict[int, float]()
        error = filters.error(check)
        for level in levels:
            if not fits_in_memory(recipe, [*penalties, level], self._training):
                break
            trials = self._likely.get(level, _LOCAL_PENALTIES) if level > 0 else _SHARED_PENALTIES
            steps = filters.steps(level, trials)
            errors = filters.trial_errors(check, level, steps)
            if errors[best := int(errors.argmin())] < _WORTH_IT * error:
                filters.take(level, steps[best])
                error, penalties[level] = errors[best], trials[best]
            if level > 0:
                # The next stencil's penalty will be near this one's.
                place = _LOCAL_PENALTIES.index(trials[best])
                self._likely[level] = _LOCAL_PENALTIES[max(place - 1, 0) : place + 2]
            tick()
        recipe = replace(recipe, penalties=tuple(penalties.items()))
        misses = np.concatenate([filters.misses(check, part) for part in check.chunks(cells)])
        if levels == LEVELS and per_point and len((modes := Modes(design)).encoder):
            decoder, amplitudes = modes.decoder(filters, cells), modes.encoder @ check.matrix
            decoder, least = decoder.reshape(-1, decoder.shape[-1]), _WORTH_IT**5 * error
            plain = misses.reshape(len(decoder), -1)
            for trial in _MODAL_TRIALS:
                left = plain - decoder @ (modes.shrinkage(*trial)[:, None] * amplitudes)
                if (error := np.nansum(left**2, dtype=float)) < least:
                    recipe, misses, least = replace(recipe, modal=trial), left, error
        return _Tuned(recipe, np.nan_to_num(misses).reshape(-1, check.snapshots))


def _searched_cells(targets: Targets) -> np.ndarray:
    """Whole tiles, so that every level is judged as it will be used."""
    tiles = partition(targets.examples.lattice, 8)
    share = _SEARCHED_WEIGHTS / (len(tiles) * targets.outputs * max(100, targets.examples.coarse.shape[-1] / 4))
    count = math.ceil(max(share, _FEWEST_SEARCHED_CELLS / len(tiles)) * (tiles.max() + 1))
    chosen = np.random.default_rng(0).permutation(tiles.max() + 1)[:count]
    return np.flatnonzero(np.isin(tiles, chosen))
