"""`pyrecon.fit_basis`, and the basis that it returns."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pyrecon.api import checks, solids, summaries
from pyrecon.api.basis_result import BasisResult
from pyrecon.api.choices import REPAIR_METHODS
from pyrecon.api.chunked.dispatch import lazy_if_dask
from pyrecon.api.fitted_grid import FittedGrid, space_coordinates, variable_names
from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.layout import Layout
from pyrecon.api.model_file import StoredModel, write_model
from pyrecon.api.progress import reporting
from pyrecon.api.series import open_series
from pyrecon.errors import InputError
from pyrecon.kernels.copying import copy_into
from pyrecon.kernels.gappy_pod import MAX_RANK, GappyPod, Modes
from pyrecon.methods.problem import Progress


class Basis:
    """Modes, their variances and the noise level of one flow on one grid. Threads may share a basis.

    Its arrays are read-only. `mean` is (component, *space), NaN in solids, and `modes` is (component, *space, rank).
    `noise` is the RMS, per component, of what the modes left of snapshots that they were not fitted on.
    """

    def __init__(self, modes: Modes, grid: FittedGrid) -> None:
        self._modes, self._grid, self._pod = modes, grid, GappyPod(modes)
        self.mean, self.variances, self.noise = modes.mean, modes.variances, modes.noise
        self.modes = np.moveaxis(modes.modes, 0, -1)
        self.rank = len(modes.variances)
        for array in (self.mean, self.modes, self.variances, self.noise):
            array.flags.writeable = False

    @lazy_if_dask
    def repair(
        self,
        snapshots: Any,
        *,
        axes: str | None = None,
        coords: Any = None,
        solid: Any = None,
        variables: Sequence[str] | None = None,
    ) -> BasisResult:
        """Fill the NaN and masked values of one snapshot, or of each in a series, by regularised gappy POD.

        A plain array has the training data's axis order, with or without time. `solid` adds to the basis's solids.
        """
        series, _, _ = self._grid.open(snapshots, axes, variables, coords)
        solid = series.own_solid() if solid is None else solid
        mask = None if solid is None or isinstance(solid, bool) else solids.given_mask(series, solid)
        return BasisResult(series, mask, self._modes, self._pod)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a file that `pyrecon.load_model` and libpyrecon open."""
        arrays = {field.name: getattr(self._modes, field.name) for field in fields(Modes)}
        space = Layout(self._grid.axes).inner[1:]
        arrays |= {f"coordinates_{space.index(letter)}": at for letter, at in self._grid.coordinates.items()}
        settings = {"axes": self._grid.axes, "variables": list(self._grid.variables)}
        write_model(path, StoredModel("basis", arrays, settings), overwrite)

    def summary(self) -> dict[str, Any]:
        """The facts of the basis, ready for JSON."""
        return {
            "method": "basis",
            "shape": self._grid.shape,
            "variables": list(self._grid.variables),
            "rank": self.rank,
            "noise": self.noise.tolist(),
            "solid_points": int(np.isnan(self.mean).any(axis=0).sum()),
        }

    def __repr__(self) -> str:
        facts = self.summary()
        return (
            f"A basis of {self.rank} modes for {summaries.size(facts['shape'])} values, with "
            f"{summaries.solid_points(facts['solid_points'])}\n"
            f"Noise level on unseen snapshots, per component: {', '.join(f'{level:.3g}' for level in self.noise)}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # For copies and worker processes: the compiled plans are made anew.
        return Basis, (self._modes, self._grid)


def fit_basis(
    data: Any,
    rank: int | None = None,
    *,
    fill: str = "auto",
    krige_residual: bool = True,
    axes: str | None = None,
    coords: Any = None,
    periodic: str | Iterable[str] | None = None,
    solid: Any = None,
    variables: Sequence[str] | None = None,
    seed: int = 0,
    progress: bool | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> Basis:
    """Learn modes, their variances and the noise level from a series, for `Basis.repair` on new snapshots.

    `rank` is the most modes to keep; without it, validation chooses up to 100. `pyrecon.repair` first fills any gaps,
    by the method `fill`. With `krige_residual`, what the modes miss at measured points is carried into the gaps
    beside them; without it, repairs are plain gappy POD. The other arguments are those of `pyrecon.repair`.
    """
    from pyrecon.methods.basis.fitting import fit_modes

    if rank is not None and checks.whole_number(rank, "rank") > MAX_RANK:
        raise InputError(f"a basis has at most {MAX_RANK} modes, not {rank}; lower the rank, or leave it out")
    fill = checks.one_of(fill, REPAIR_METHODS, "fill")
    series = open_series(data, axes, variables)
    grid = make_grid(series, coords, periodic)
    problem, _ = make_problem(series, grid, solid, checks.whole_number(seed, "seed", 0))
    if problem.gap_counts.any():
        from pyrecon.api.repair import repair

        options = {"axes": axes, "coords": coords, "periodic": periodic, "solid": solid, "variables": variables}
        options |= {"seed": seed, "progress": progress, "callback": callback}
        filled = open_series(repair(data, fill, **options).data, axes, variables)
        for target, component in zip(problem.values, filled.components, strict=True):
            copy_into(target, np.ma.getdata(component))
        del filled, component
    with reporting(progress, callback) as report:
        modes = fit_modes(replace(problem, report=report), rank, krige_residual)
    names, at = variable_names(data, series), space_coordinates(series, coords)
    return Basis(modes, FittedGrid("basis", series.layout.letters, series.shape[:-1], names, at))


def from_stored(stored: StoredModel) -> Basis:
    """For `load_model`, which reports a ValueError as damage."""
    mean = stored.array("mean")
    modes = stored.array("modes", (None, *mean.shape))
    axes, variables = stored.settings["axes"], [str(name) for name in stored.settings["variables"]]
    if not mean.size or len(Layout.of((1,) * len(axes), axes).inner) != mean.ndim + 1:
        raise ValueError("its axes do not match its arrays")
    coordinates = {
        Layout(axes).inner[1 + axis]: stored.array(f"coordinates_{axis}", (length,))
        for axis, length in enumerate(mean.shape[1:])
        if f"coordinates_{axis}" in stored.arrays
    }
    shapes = {"variances": modes.shape[:1], "noise": mean.shape[:1], "residual": mean.shape, "coupling": ()}
    arrays: dict[str, Any] = {field.name: stored.array(field.name, shapes.get(field.name)) for field in fields(Modes)}
    return Basis(Modes(**arrays), FittedGrid("basis", axes, mean.shape, variables, coordinates))
