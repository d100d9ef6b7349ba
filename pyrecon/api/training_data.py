"""From the user's fine series, and perhaps a coarse one, to examples that are split in time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.choices import CENTERINGS
from pyrecon.api.coarse import take_coarse
from pyrecon.api.grids import JITTER
from pyrecon.api.intake import make_problem
from pyrecon.api.refinement import per_space_axis, sides
from pyrecon.api.series import Series
from pyrecon.errors import InputError
from pyrecon.learning.examples import Examples, Split
from pyrecon.methods.problem import Grid, Progress
from pyrecon.upscaling.lattice import Lattice

_FEWEST_TRAINING_SNAPSHOTS = 3
_SAME_WITHIN, _ROUNDING = 2e-5, 4  # of the range, and in the last place


@dataclass(frozen=True)
class TrainingData:
    examples: Examples
    given: np.ndarray  # the coarse values, with NaN at their gaps and solid
    coarse_solid: np.ndarray  # (component, *space)
    fine_solid: np.ndarray
    notes: list[str]


def training_lattice(
    fine: Series, grid: Grid, coarse: Series | None, factor: Any, time_factor: Any, centering: str | None
) -> Lattice:
    cells = None if centering is None else checks.one_of(centering, CENTERINGS, "centering") == "cell"
    time_factor = checks.whole_number(time_factor, "time_factor")
    if coarse is not None and (factor is not None or time_factor > 1):
        raise InputError("the coarse series sets the factors; leave out factor and time_factor")
    periodic = (*grid.periodic[:-1], False)
    lattice = (
        _of_factors(fine, periodic, factor, time_factor, bool(cells))
        if coarse is None
        else _of_pair(fine, coarse, periodic, cells)
    )
    if lattice.coarse == lattice.fine:
        raise InputError("there is nothing to learn; give a factor or a time_factor above 1, or a coarser series")
    return lattice


def take_examples(
    fine: Series,
    grid: Grid,
    coarse: Series | None,
    lattice: Lattice,
    solid: Any,
    fill_linearly: bool,
    seed: int,
    report: Callable[[Progress], None],
) -> TrainingData:
    """Coarse gaps are filled as they will be when the model is applied."""
    problem, note = make_problem(fine, grid, solid)
    notes, kept = [note], (slice(None), *map(slice, lattice.fine))
    if lattice.fine[:-1] != fine.shape[1:-1]:
        notes.append(
            f"the factor fits {sides(fine, lattice.fine)} of {sides(fine, fine.shape[1:])} points; the rest were cut"
        )
    if coarse is not None and _times_differ(fine, coarse, lattice):
        notes.append("the coarse and the fine series have different times; their snapshots were paired in order")
    values = problem.values[kept]
    # A body that moves will be elsewhere in new data, so its points count as gaps.
    fine_solid = np.broadcast_to(problem.solid[kept].all(axis=-1, keepdims=True), (*values.shape[:-1], 1))
    sampled, coarse_solid = _coarsened(values, lattice), lattice.coarsen_mask(fine_solid)
    steps = lattice.in_steps()
    if coarse is None:
        coarse = Series(fine.layout, list(sampled))
        coarse.names = fine.names
    else:
        own_solid = make_problem(coarse, steps, False if solid is False else None)[0].solid
        coarse_solid = coarse_solid | own_solid.all(axis=-1, keepdims=True)
    taken = take_coarse(coarse, steps, lattice, fine_solid, fill_linearly, seed, report, coarse_solid)
    given = np.where(taken.measured(), taken.values, np.nan)
    examples = Examples(taken.values.astype(values.dtype, copy=False), values, lattice, _agree(given, sampled, lattice))
    return TrainingData(examples, given, coarse_solid[..., 0], fine_solid[..., 0], notes)


def _of_factors(fine: Series, periodic: tuple[bool, ...], factor: Any, time_factor: int, cells: bool) -> Lattice:
    factors = (*per_space_axis(fine, 1 if factor is None else factor, "factor", [1] * (len(periodic) - 1)), time_factor)
    whole, lengths = Lattice(fine.shape[1:], fine.shape[1:], periodic, cells), []
    for axis, (letter, length, step) in enumerate(zip(fine.layout.inner[1:], whole.fine, factors, strict=True)):
        intervals, rest = divmod(whole.intervals(axis)[1], step)
        lengths.append(1 if length == 1 else intervals + whole.is_fenced(axis))
        if length > 1 and (lengths[-1] < 2 or (rest and periodic[axis])):
            advice = "one that divides it, as the axis is periodic" if lengths[-1] > 1 else "a smaller one"
            raise InputError(f"a factor of {step} does not fit the {length} points along {letter}; choose {advice}")
    return Lattice.by_factors(tuple(lengths), factors, periodic, cells)


def _of_pair(fine: Series, coarse: Series, periodic: tuple[bool, ...], cells: bool | None) -> Lattice:
    shapes = f"the coarse series has shape {coarse.shape} as (component, space, time), and the fine one {fine.shape}"
    if len(coarse.shape) != len(fine.shape) or coarse.shape[0] != fine.shape[0]:
        raise InputError(f"{shapes}; give both the same components and axes")
    if any(old > new or old == 1 < new for old, new in zip(coarse.shape, fine.shape, strict=True)):
        raise InputError(f"{shapes}; give the finer series first, and at least two coarse points along each axis")
    if (fine.shape[-1] - 1) % max(coarse.shape[-1] - 1, 1):
        raise InputError(f"{shapes}; give both the same snapshots, or n coarse ones for (n − 1)·k + 1 fine ones")
    for letter, its_letter in zip(fine.layout.inner[1:], coarse.layout.inner[1:], strict=True):
        both = [series.coordinates().get(key) for series, key in ((fine, letter), (coarse, its_letter))]
        if len({at[-1] > at[0] for at in both if at is not None}) > 1:
            raise InputError(f"the coarse and the fine series run in opposite directions along {letter}; sort both")
    nodes = Lattice(coarse.shape[1:], fine.shape[1:], periodic)
    as_cells = replace(nodes, cells=True)
    return as_cells if cells or (cells is None and as_cells.is_whole and not nodes.is_whole) else nodes


def _times_differ(fine: Series, coarse: Series, lattice: Lattice) -> bool:
    own, other = fine.coordinates().get("t"), coarse.coordinates().get("t")
    if own is None or other is None:
        return False
    own = own[:: lattice.factors[-1]]
    if {own.dtype.kind, other.dtype.kind} <= set("fiu"):
        return not np.allclose(own, other, 0, JITTER * abs(float(own[1]) - float(own[0])))
    return not np.array_equal(own, other)


def _coarsened(values: np.ndarray, lattice: Lattice) -> np.ndarray:
    """The values at the points that both grids have, or the means of the cells' known parts."""
    if not lattice.cells:
        return values[lattice.shared()[1]]
    values = values[..., :: lattice.factors[-1]]
    sums, counts = np.nan_to_num(values), np.isfinite(values)
    for axis in range(lattice.dims):
        sums, counts = (np.add.reduceat(part, lattice.starts(axis)[:-1], axis + 1, float) for part in (sums, counts))
    return (sums / np.where(counts > 0, counts, np.nan)).astype(values.dtype)


def _agree(given: np.ndarray, sampled: np.ndarray, lattice: Lattice) -> bool:
    """Whether the coarse series was made from the fine one. If not, its own values need correcting too."""
    apart = np.abs((given if lattice.cells else given[lattice.shared()[0]]) - sampled, dtype=float)
    rounding = _ROUNDING * max(np.finfo(part.dtype).eps for part in (given, sampled))
    for field, truth in zip(apart, sampled, strict=True):
        low, high = float(np.fmin.reduce(truth, None)), float(np.fmax.reduce(truth, None))
        if np.nanmax(field, initial=0) > _SAME_WITHIN * (high - low) + rounding * max(-low, high):
            return False
    return True


def split_in_time(examples: Examples, validation: Any, test: Any) -> Split:
    if (
        not all(isinstance(share, Real) and 0 < float(share) < 1 for share in (validation, test))
        or validation + test >= 1
    ):
        raise InputError(
            f"validation and test must be shares that leave some for training, not {validation!r} and {test!r}"
        )
    count, fewest = examples.coarse.shape[-1], 1 + examples.lattice.refines_time
    checking, testing = (max(fewest, round(share * count)) for share in (validation, test))
    if count - checking - testing < _FEWEST_TRAINING_SNAPSHOTS:
        raise InputError(
            f"{count} {'coarse ' * (fewest > 1)}snapshots are too few: after {checking} for validation "
            f"and {testing} for the test, training needs at least {_FEWEST_TRAINING_SNAPSHOTS}; "
            "give more, or upscale without a model"
        )
    split = Split(examples, count - checking - testing, count - testing)
    for name in ("training", "validation", "test"):
        if np.isnan(getattr(split, name).fine).all():
            raise InputError(f"the fine series has no values in its {name} snapshots; leave out the empty snapshots")
    return split


def coarsened_coordinates(fine: dict[str, np.ndarray], letters: str, lattice: Lattice) -> dict[str, np.ndarray]:
    factors = dict(zip(letters, lattice.factors, strict=False))
    return {
        k: at.reshape(-1, factors[k]).mean(axis=1) if lattice.cells else at[:: factors[k]] for k, at in fine.items()
    }
