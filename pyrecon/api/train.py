"""`pyrecon.train`."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np

from pyrecon.api import checks
from pyrecon.api.choices import TRAIN_METHODS
from pyrecon.api.devices import on_device
from pyrecon.api.fitted_grid import space_coordinates, variable_names
from pyrecon.api.grids import make_grid
from pyrecon.api.progress import reporting
from pyrecon.api.series import is_labelled, open_series
from pyrecon.api.trained import Domain, TrainedModel
from pyrecon.api.training_data import coarsened_coordinates, split_in_time, take_examples, training_lattice
from pyrecon.errors import InputError
from pyrecon.extras import require
from pyrecon.kernels.runtime import one_blas_thread
from pyrecon.learning.examples import Split
from pyrecon.learning.scores import Learned, score
from pyrecon.learning.stencil_model import choose_plan, fit_plan
from pyrecon.learning.twin_settings import ACTIVATIONS, DEFAULT_GRID, Schedule, Setting
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.splines import fluid_sources

_MOST_SETTINGS = 10_000
_DEEPEST = 64


def train(
    fine: Any,
    factor: Any = None,
    method: str = "auto",
    *,
    coarse: Any = None,
    time_factor: int = 1,
    centering: str | None = None,
    validation: float = 0.16,
    test: float = 0.2,
    width: int | Sequence[int] | None = None,
    depth: int | Sequence[int] | None = None,
    activation: str | Sequence[str] | None = None,
    learning_rate: float | Sequence[float] | None = None,
    batch_size: int | Sequence[int] | None = None,
    search: bool = False,
    epochs: int | None = None,
    patience: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    axes: str | None = None,
    coords: Any = None,
    periodic: str | Iterable[str] | None = None,
    solid: Any = None,
    variables: Sequence[str] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> TrainedModel:
    """Learn to upscale, from a fine series and a `factor`, or from a fine series and its `coarse` counterpart.

    `width` to `checkpoint` belong to the twin decoder. Lists are searched, and `search` adds the default grid.
    """
    method, seed = checks.one_of(method, TRAIN_METHODS, "method"), checks.whole_number(seed, "seed", 0)
    values = dict(zip(DEFAULT_GRID, (width, depth, activation, learning_rate, batch_size), strict=True))
    limits = {"epochs": epochs, "patience": patience}
    of_twin = values | limits | {"search": search or None, "checkpoint": checkpoint}
    if method != "twin_decoder" and (unused := [name for name, value in of_twin.items() if value is not None]):
        raise InputError(f"method '{method}' takes no {', '.join(unused)}; leave that out, or choose 'twin_decoder'")
    if method == "twin_decoder":
        require("flax.nnx", "optax")
    settings = _settings(values, search)
    schedule = Schedule(**{name: checks.whole_number(n, name) for name, n in limits.items() if n is not None})

    series = open_series(fine, axes, variables)
    names = variable_names(fine, series)
    has_same = is_labelled(coarse) and names and all(name in getattr(coarse, "data_vars", ()) for name in names)
    paired = None if coarse is None else open_series(coarse, axes, names if has_same else None)
    grid = make_grid(series, coords, periodic)
    lattice = training_lattice(series, grid, paired, factor, time_factor, centering)
    if method == "linear" and lattice.refines_time:
        raise InputError("method 'linear' works on single snapshots, so it cannot add any; choose method 'auto'")

    with on_device(device), reporting(progress, callback) as report, one_blas_thread():
        data = take_examples(series, grid, paired, lattice, solid, method == "linear", seed, report)
        split = split_in_time(data.examples, validation, test)
        if method == "twin_decoder":
            learned, facts = _train_twin(split, settings, schedule, seed, checkpoint, report)
            tested = learned
        else:
            plan = choose_plan(split, method == "auto", report)
            tested = fit_plan(plan, split.whole.between(0, split.validation_end))
            report(Progress("fitting", 1, 2))
            learned, facts = fit_plan(plan, split.whole), {"stencils": plan.describe()}
    errors, std = score(tested, split)

    letters = series.layout.inner[1:]
    fine_at = {k: at[: lattice.fine[letters.index(k)]] for k, at in space_coordinates(series, coords).items()}
    domain = Domain(
        lattice=lattice.over(2, lattice.factors[-1]),
        axes=series.layout.letters,
        variables=names,
        keeps_coarse=data.examples.keeps_coarse,
        sources=fluid_sources(data.coarse_solid, lattice.in_steps()),
        solid=data.fine_solid,
        fine_at=fine_at,
        coarse_at=space_coordinates(paired, None) if paired else coarsened_coordinates(fine_at, letters, lattice),
    )
    counts = np.diff([0, split.training_end, split.validation_end, lattice.coarse[-1]]).tolist()
    snapshots = dict(zip(("training", "validation", "test"), counts, strict=True))
    facts = {"method": method, **errors, "snapshots": snapshots, "notes": data.notes, "seed": seed, **facts}
    held_out = data.given[..., split.validation_end :].copy(), split.test.fine.copy(), tested
    return TrainedModel(learned, domain, std, facts, held_out)


def _settings(values: dict[str, Any], search: bool) -> list[Setting]:
    grid = {}
    for name, value in values.items():
        if value is None:
            value = DEFAULT_GRID[name] if search else getattr(Setting(), name)
        entries = list(value) if np.ndim(value) == 1 else [value]
        if not entries:
            raise InputError(f"{name} is empty; give at least one value")
        grid[name] = list(dict.fromkeys(_checked(name, entry) for entry in entries))
    if (count := math.prod(map(len, grid.values()))) > _MOST_SETTINGS:
        raise InputError(f"the grid has {count:,} settings, and the limit is {_MOST_SETTINGS:,}; list fewer values")
    return [Setting(*setting) for setting in itertools.product(*grid.values())]


def _checked(name: str, value: Any) -> Any:
    if name == "activation":
        return checks.one_of(value, ACTIVATIONS, name)
    if name == "learning_rate":
        if not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise InputError(f"learning_rate must be a number above 0, such as 1e-3, not {value!r}")
        return float(value)
    if checks.whole_number(value, name) > _DEEPEST and name == "depth":
        raise InputError(f"depth is {value}, and the limit is {_DEEPEST}; one or two layers are usual")
    return int(value)


def _train_twin(
    split: Split,
    settings: list[Setting],
    schedule: Schedule,
    seed: int,
    checkpoint: str | os.PathLike[str] | None,
    report: Callable[[Progress], None],
) -> tuple[Learned, dict[str, Any]]:
    # Imported on use, so that the other methods do not wait for JAX and Flax.
    from pyrecon.api.training_journal import FolderJournal
    from pyrecon.learning.twin_model import train_twin

    journal = None if checkpoint is None else FolderJournal(checkpoint, split, settings, schedule, seed)
    model, best, trials = train_twin(split, settings, schedule, seed, journal, report)
    table = [
        {**asdict(trial.setting), "epochs": trial.epochs, "validation_loss": trial.error(), "status": trial.status}
        for trial in sorted(trials, key=lambda trial: (trial is not best, trial.status == "diverged", trial.error()))
    ]
    curves = {"training": best.training_losses, "validation": best.validation_losses}
    return model, {"setting": asdict(best.setting), "trials": table, "curves": curves}
