"""What `pyrecon.train` returns, and `pyrecon.load_model` for its files."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pyrecon.api import checks, summaries
from pyrecon.api.chunked.dispatch import lazy_if_dask
from pyrecon.api.coarse import read_solid, take_coarse
from pyrecon.api.fine_series import fine_coordinates, fine_series
from pyrecon.api.fitted_grid import FittedGrid
from pyrecon.api.grids import JITTER, make_grid
from pyrecon.api.layout import Layout
from pyrecon.api.model_file import StoredModel, write_model
from pyrecon.api.progress import reporting
from pyrecon.api.refinement import check_room, make_bounds
from pyrecon.api.upscaled import Outcome, Upscaled
from pyrecon.errors import InputError
from pyrecon.extras import require
from pyrecon.learning.scores import Learned
from pyrecon.learning.stencil_model import StencilModel
from pyrecon.methods.problem import Progress
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline

_KINDS = {"auto": "upscaler", "linear": "linear_upscaler", "twin_decoder": "twin_decoder"}
_CELL_SLACK = 0.1  # of a step: the centre of an uneven cell is not quite the mean of its parts' centres


@dataclass(frozen=True)
class Domain:
    """The grids and the variables that a model was trained on."""

    lattice: Lattice  # of two coarse snapshots
    axes: str
    variables: list[str]  # of a Dataset
    keeps_coarse: bool
    sources: np.ndarray  # (component, coarse point): the point itself or, in the solid, the nearest fluid one
    solid: np.ndarray  # (component, *fine space)
    fine_at: dict[str, np.ndarray]  # coordinates by letter, where they are known
    coarse_at: dict[str, np.ndarray]

    @property
    def coarse_solid(self) -> np.ndarray:
        return (self.sources != np.arange(self.sources.shape[1])).reshape(-1, *self.lattice.coarse[:-1], 1)

    @property
    def coarse_grid(self) -> FittedGrid:
        shape, slack = (len(self.solid), *self.lattice.coarse[:-1]), _CELL_SLACK if self.lattice.cells else JITTER
        return FittedGrid("model", self.axes, shape, self.variables, self.coarse_at, slack)


class TrainedModel:
    """Upscales new coarse snapshots on the grid that it was trained on."""

    def __init__(
        self,
        learned: Learned,
        domain: Domain,
        std: np.ndarray,
        facts: dict[str, Any],
        held_out: tuple[np.ndarray, np.ndarray, Learned] | None = None,
    ) -> None:
        self._learned, self._domain, self._facts, self._held_out = learned, domain, facts, held_out
        self._std = std
        self.lattice, self.fine_at = domain.lattice, domain.fine_at
        self.method: str = facts["method"]
        self.test_error: float = facts["test_error"]
        self.cubic_error: float = facts["cubic_error"]
        self.test_rrmse: float = facts["test_rrmse"]
        self.cubic_rrmse: float = facts["cubic_rrmse"]
        self.curves: dict[str, list[float]] = facts.get("curves", {})
        self.trials: list[dict[str, Any]] = facts.get("trials", [])

    @lazy_if_dask
    def upscale(
        self,
        data: Any,
        *,
        bounds: Any = None,
        axes: str | None = None,
        coords: Any = None,
        solid: Any = None,
        variables: Sequence[str] | None = None,
        seed: int = 0,
        progress: bool | None = None,
        callback: Callable[[Progress], None] | None = None,
        output_folder: str | os.PathLike[str] | None = None,
    ) -> Upscaled:
        """Gaps in the coarse data are filled first. `solid` adds to the model's own."""
        domain, seed = self._domain, checks.whole_number(seed, "seed", 0)
        series, axes, variables = domain.coarse_grid.open(data, axes, variables, coords)
        make_grid(series, coords)  # refuses coordinates that are out of order
        if domain.lattice.refines_time and series.shape[-1] < 2:
            raise InputError("this model adds snapshots between the given ones; give at least two")
        lattice, limits = domain.lattice.over(series.shape[-1], domain.lattice.factors[-1]), make_bounds(series, bounds)
        check_room(series, lattice, 1.5, output_folder)
        # Space axes go by their order: data on x and z may come back as x and y.
        letters = dict(zip(Layout(domain.axes).inner, series.layout.inner, strict=True))
        fine_at = {letters[letter]: at for letter, at in domain.fine_at.items()}
        fine = fine_series(data, series, lattice, axes, variables, fine_at)
        given = read_solid(series, fine, lattice, solid)
        fine_solid = domain.solid[..., None] | (given if isinstance(given, np.ndarray) else False)
        with reporting(progress, callback) as report:
            steps, linearly = lattice.in_steps(), self.method == "linear"
            coarse = take_coarse(series, steps, lattice, fine_solid, linearly, seed, report, domain.coarse_solid)
        values = spline(coarse.values, lattice)
        self._learned.correct(coarse.values, values, lattice)
        outcome = Outcome(
            self.method, values, lambda: self._std[..., None] ** 2, "with a trained model", None, domain.keeps_coarse
        )
        find_coords = partial(fine_coordinates, series, lattice, coords, fine_at)
        settings = {"method": self.method, "bounds": bounds, "seed": seed}
        return Upscaled(coarse, fine, lattice, outcome, limits, find_coords, settings)

    def test_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """The coarse and the fine test snapshots, as plain arrays with the axes of the training data."""
        if self._held_out is None:
            raise InputError(
                "a saved model holds no data; take the test snapshots from the series that it was trained on"
            )
        layout = Layout(self._domain.axes)
        return layout.outward(self._held_out[0]), layout.outward(self._held_out[1])

    def test_result(self) -> Upscaled:
        """The test snapshots, as upscaled by the fit that had not seen them."""
        coarse, _ = self.test_pair()
        assert self._held_out is not None
        return TrainedModel(self._held_out[2], self._domain, self._std, self._facts).upscale(coarse, progress=False)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        domain, lattice = self._domain, self._domain.lattice
        arrays, learned = self._learned.stored()
        grid = np.array([lattice.coarse, lattice.fine, lattice.periodic, [lattice.cells] * len(lattice.fine)], np.int64)
        std = (self._std.T / arrays["scale"]).T.astype(np.float32)
        arrays |= {"grid": grid.T[:-1], "sources": domain.sources, "solid": domain.solid, "std": std}
        arrays["keeps_coarse"] = np.array(domain.keeps_coarse)  # for libpyrecon, which reads no settings
        arrays |= {f"{name}.{k}": at for name in ("fine_at", "coarse_at") for k, at in getattr(domain, name).items()}
        settings = {name: getattr(domain, name) for name in ("axes", "variables", "keeps_coarse")}
        settings |= {"time_factor": lattice.factors[-1], "learned": learned, "facts": self._facts}
        write_model(path, StoredModel(_KINDS[self.method], arrays, settings), overwrite)

    def summary(self) -> dict[str, Any]:
        """The facts of the training, ready for JSON."""
        lattice, layout = self._domain.lattice, Layout(self._domain.axes)
        order = [layout.inner.index(letter) - 1 for letter in layout.letters if letter in "xyz"]
        return {
            "axes": layout.letters,
            "variables": self._domain.variables,
            "coarse_shape": [lattice.coarse[axis] for axis in order],
            "fine_shape": [lattice.fine[axis] for axis in order],
            "time_factor": lattice.factors[-1],
            "centering": "cell" if lattice.cells else "node",
            **self._facts,
        }

    def __str__(self) -> str:
        facts = self.summary()
        coarse, fine = (summaries.size(facts[key]) for key in ("coarse_shape", "fine_shape"))
        in_time = f", and by {facts['time_factor']} in time" * (facts["time_factor"] > 1)
        of = f" of {', '.join(facts['variables'])}" * bool(facts["variables"])
        space = ", ".join(letter for letter in facts["axes"] if letter in "xyz")
        lines = [
            f"Model ({self.method}){of} from {coarse} to {fine} {facts['centering']}s ({space}){in_time}",
            "Snapshots: " + ", ".join(f"{count:,} for {part}" for part, count in facts["snapshots"].items()),
            *facts["notes"],
            f"Test error over the fluctuations: {self.test_error:.2%} (cubic splines: {self.cubic_error:.2%})",
            f"Test RRMSE: {self.test_rrmse:.2%} (cubic splines: {self.cubic_rrmse:.2%})",
        ]
        if self.test_error > self.cubic_error:
            lines.append("The model is WORSE than cubic splines; give it more snapshots, or upscale without a model")
        return "\n".join([summaries.paragraph(*lines), *_table(self.trials)])

    __repr__ = __str__


def _table(rows: list[dict[str, Any]]) -> list[str]:
    cells = [[f"{value:.4g}" if isinstance(value, float) else str(value) for value in row.values()] for row in rows]
    cells = [[key.replace("_", " ") for key in row] for row in rows[:1]] + cells
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def from_stored(stored: StoredModel) -> TrainedModel:
    """Raises KeyError, ValueError or TypeError if the parts do not fit together."""
    if stored.kind not in _KINDS.values():
        raise InputError(f"it holds a '{stored.kind}', which is no model that this pyrecon can run; give another file")
    settings, scale = stored.settings, stored.array("scale", (None,))
    coarse, fine, periodic, cells = stored.array("grid", (None, 4)).T.tolist()
    space = Lattice((*coarse, 1), (*fine, 1), (*map(bool, periodic), False), any(cells))
    lattice, shape = space.over(2, checks.whole_number(settings["time_factor"], "time_factor")), (len(scale), *fine)
    fine_at, coarse_at = (
        {key[-1]: array for key, array in stored.arrays.items() if key.startswith(name)}
        for name in ("fine_at.", "coarse_at.")
    )
    sources, solid = stored.array("sources", (len(scale), math.prod(coarse))), stored.array("solid", shape)
    if sources.min() < 0 or sources.max() >= sources.shape[1]:
        raise ValueError("a source is outside the grid")
    domain = Domain(
        lattice, settings["axes"], settings["variables"], settings["keeps_coarse"], sources, solid, fine_at, coarse_at
    )
    learned: Learned
    if stored.kind == "twin_decoder":
        require("flax.nnx", "optax")
        from pyrecon.learning.twin_model import TwinModel

        learned = TwinModel.restore(lattice, stored.arrays, settings["learned"])
    else:
        learned = StencilModel.restore(lattice, stored.arrays, settings["learned"])
    return TrainedModel(learned, domain, (stored.array("std", shape).T * scale).T, dict(settings["facts"]))
