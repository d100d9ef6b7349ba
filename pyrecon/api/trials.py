"""Damage a complete series, reconstruct it, and score the outcome."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrecon.api import checks, solids
from pyrecon.api.analysis import relative
from pyrecon.api.damage import make_gaps
from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.progress import reporting
from pyrecon.api.repair import repair
from pyrecon.api.series import open_series
from pyrecon.api.train import train
from pyrecon.api.upscale import upscale
from pyrecon.errors import ConvergenceWarning, InputError
from pyrecon.kernels.error_sums import error_sums
from pyrecon.methods.problem import Progress

SCORES = ("rrmse", "rrmse_at_gaps", "gap_error", "rrmse_denoised", "seconds")


@dataclass(frozen=True)
class Trial:
    damage: str  # a kind of gap, or "coarse"
    method: str
    share: float | None = None
    factor: tuple[int, ...] | None = None  # per space axis
    rank: int | None = None
    init: str | None = None
    is_trained: bool = False


class Bench:
    """A complete series as a plain (component, *space, time) array. Gaps that it has already are not scored."""

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        variables: Sequence[str] | None = None,
        coords: Any = None,
        periodic: Any = None,
        solid: Any = None,
        seed: int = 0,
    ) -> None:
        series = open_series(data, axes, variables)
        self._seed = checks.whole_number(seed, "seed", 0)
        problem, _ = make_problem(series, make_grid(series, coords, periodic), solid)
        self._truth, self._grid, self._letters = problem.values, problem.grid, series.layout.inner
        self._solid = problem.solid
        self.space, self.snapshots = series.shape[1:-1], series.shape[-1]

    def run(self, trials: Sequence[Trial], progress: bool | None) -> pd.DataFrame:
        """One row a trial. A method that refuses the data leaves its reason in `note`, and the others go on."""
        rows = []
        with reporting(progress, None) as report, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for done, trial in enumerate(trials):
                report(Progress(f"{trial.damage}, {trial.method}", done, len(trials)))
                factor = trial.factor and "x".join(map(str, trial.factor))
                row: dict[str, Any] = {"damage": trial.damage, "share": trial.share, "factor": factor}
                row |= {"method": trial.method, "rank": trial.rank, "init": trial.init} | dict.fromkeys(SCORES, np.nan)
                try:
                    rows.append(row | (self._upscale(trial) if trial.factor else self._repair(trial)))
                except InputError as error:
                    rows.append(row | {"note": str(error)})
        table = pd.DataFrame(rows).astype({"rank": "Int64", "share": float})
        if table["seconds"].isna().all():
            raise InputError(table["note"][0])
        return table

    def _repair(self, trial: Trial) -> dict[str, Any]:
        lost = make_gaps(trial.damage, trial.share or 0, np.isfinite(self._truth).any(axis=0), self._seed)
        gappy = np.where(lost, np.nan, self._truth)
        options = self._options(trial, [slice(None)] * lost.ndim) | self._solid_option(self._solid)
        return _score(lambda: repair(gappy, **options), self._truth, np.broadcast_to(lost, gappy.shape))

    def _upscale(self, trial: Trial) -> dict[str, Any]:
        factor = trial.factor or ()
        if any(f > 1 and n <= f for n, f in zip(self.space, factor, strict=True)):
            raise InputError(f"a grid of {self.space} points is too small to coarsen by {factor}")
        # Points beyond the last coarse one are cut off, since upscaling does not extrapolate.
        crop = [slice((n - 1) // f * f + 1) for n, f in zip(self.space, factor, strict=True)]
        lattice = [slice(None, part.stop, f) for part, f in zip(crop, factor, strict=True)]
        truth, coarse = self._truth[:, *crop], self._truth[:, *lattice]
        new = np.ones(truth.shape[1:-1], bool)
        new[*lattice] = False
        solid = self._solid_option(self._solid[:, *crop])

        def reconstruct() -> Any:
            if not trial.is_trained:
                return upscale(coarse, factor, **self._options(trial, [*lattice, slice(None)]), **solid)
            model = train(truth, factor, **self._options(trial, [*crop, slice(None)]), **solid)
            return model.upscale(coarse[..., -model.summary()["snapshots"]["test"] :], progress=False)

        return _score(reconstruct, truth, np.broadcast_to(new[..., None], truth.shape))

    def _options(self, trial: Trial, part: Sequence[slice]) -> dict[str, Any]:
        letters = self._letters[1:]
        options: dict[str, Any] = {
            "method": trial.method,
            "axes": self._letters,
            "coords": {letter: at[kept] for letter, at, kept in zip(letters, self._grid.axes, part, strict=True)},
            "rank": trial.rank,
            "init": trial.init,
            "seed": self._seed,
            "progress": False,
        }
        if not trial.factor:  # a cropped grid no longer wraps
            options["periodic"] = [letter for letter, wraps in zip(letters, self._grid.periodic, strict=True) if wraps]
        return {name: value for name, value in options.items() if value is not None}

    def _solid_option(self, mask: np.ndarray) -> dict[str, Any]:
        """Solids are those of the complete series, so that no damage is mistaken for a body."""
        shape = (len(self._truth), *mask.shape[1:-1], self.snapshots)
        return {"solid": solids.as_argument(mask, shape) if mask.any() else False}


def _score(reconstruct: Callable[[], Any], truth: np.ndarray, removed: np.ndarray) -> dict[str, Any]:
    start = time.perf_counter()
    result = reconstruct()
    seconds = time.perf_counter() - start
    tested = slice(-result.data.shape[-1], None)  # a network is scored on the last snapshots, which it never saw
    truth, removed = truth[..., tested], removed[..., tested]
    nowhere = np.broadcast_to(False, truth.shape)  # the truth is NaN in solids already
    sums, denoised = (error_sums(truth, field, removed, nowhere) for field in (result.data, result.denoised))
    return {
        "rrmse": relative(sums.error, sums.size),
        "rrmse_at_gaps": relative(sums.gap_error, sums.gap_size),
        "gap_error": relative(sums.gap_error, sums.gap_fluctuation),
        "rrmse_denoised": relative(denoised.error, denoised.size),
        "seconds": seconds,
        "note": "" if result.converged else "not converged",
    }
