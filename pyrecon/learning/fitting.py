"""Fits the corrections that validation chose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyrecon.kernels.correction import Correction
from pyrecon.learning.design import Design, Scaling, Targets
from pyrecon.learning.hierarchy import Filters, Hierarchy, groups_of
from pyrecon.learning.modal import Modes
from pyrecon.learning.recipes import Blend, Recipe, cover, levels_of


def fit_blends(blends: Sequence[Blend], targets: Targets) -> list[Correction]:
    """They agree in `per_point`. A recipe that several of them have is fitted once."""
    scaling, sums = targets.scaling(blends[0].per_point), [_no_filters(blend, targets) for blend in blends]
    for recipe in dict.fromkeys(member for blend in blends for member in blend.members):
        filters = _fit_filters(recipe, targets, scaling)
        for blend, total in zip(blends, sums, strict=True):
            if recipe in blend.members:
                total.add(filters, 1 / len(blend.members))
    return [_correction(blend, total, targets, scaling) for blend, total in zip(blends, sums, strict=True)]


def _no_filters(blend: Blend, targets: Targets) -> Filters:
    groups = groups_of(targets.examples.lattice, levels_of(blend.members))
    return Filters(cover(blend.members).taps(targets), groups, targets.outputs)


def _fit_filters(recipe: Recipe, targets: Targets, scaling: Scaling) -> Filters:
    design = Design(targets, scaling, recipe.taps(targets), recipe.margins)
    filters = Hierarchy(design, np.arange(design.cells))
    for level, penalty in recipe.penalties:
        filters.take(level, filters.steps(level, [penalty])[0])
    return filters


def _correction(blend: Blend, filters: Filters, targets: Targets, scaling: Scaling) -> Correction:
    groups, bias = filters.groups.astype(np.int32), scaling.bias[..., None]
    correction = Correction(scaling.scale, scaling.centre, filters.taps, groups, filters.weights, local=bias)
    trials = [member.modal for member in blend.members if member.modal]
    margins = cover(blend.members).margins
    if not trials or not len((modes := Modes(Design(targets, scaling, filters.taps, margins))).encoder):
        return correction
    decoder = modes.decoder(filters, np.arange(len(groups)))
    decoder *= sum(modes.shrinkage(*trial) for trial in trials) / len(blend.members)
    return replace(correction, encoder=modes.encoder, local=np.concatenate([bias, decoder], axis=-1))
