"""What `repair` returns."""

from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.devices import on_device
from pyrecon.api.result import Result
from pyrecon.api.series import Series
from pyrecon.methods.repairing import VALIDATED, Repair
from pyrecon.methods.uncertainty import Uncertainty


class Repaired(Result):
    def __init__(
        self, series: Series, repair: Repair, settings: dict[str, Any], solid_note: str, device: str | None
    ) -> None:
        self._series, self._repair, self._solid_note, self._device = series, repair, solid_note, device
        self._problem, fit = repair.problem, repair.fit
        self.data = series.wrap(series.pass_through(self._problem.values, self._problem.solid))
        self.axes = series.layout.letters
        self.settings = settings
        self.method = fit.method
        self.blend = fit.blend
        self.rank = series.layout.outward_list(fit.rank, 1) if isinstance(fit.rank, tuple) else fit.rank
        self.converged = fit.converged
        self.history = np.array(fit.history)

    @cached_property
    def filled(self) -> Any:
        return self._series.wrap_extra(self._problem.gaps())

    @cached_property
    def solid(self) -> Any:
        return self._series.wrap_extra(np.broadcast_to(self._problem.solid, self._problem.values.shape))

    @cached_property
    def outliers(self) -> Any:
        """True at the spurious values: replaced with `outliers=True`, and otherwise only suspected."""
        return self._series.wrap_extra(self._repair.outliers().mask(self._problem.values.shape))

    @cached_property
    def denoised(self) -> Any:
        model = self._repair.fit.denoise()
        np.copyto(model, self._problem.values, where=self._problem.solid)
        return self._series.wrap(model)

    @cached_property
    def std(self) -> Any:
        return self._series.wrap_extra(self._uncertainty().std(self._problem.gaps()))

    @cached_property
    def expected_error(self) -> np.ndarray:
        return self._uncertainty().expected_error()

    def _uncertainty(self) -> Uncertainty:
        with on_device(self._device):
            return self._repair.uncertainty()

    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON. It has the expected error of the methods that validate themselves."""
        filled = int(self._problem.gap_counts.sum())
        known = self.method in VALIDATED and np.isfinite(self.expected_error).all()
        return {
            "method": self.method,
            "blend": self.blend,
            "axes": self.axes,
            "shape": self._series.layout.outward_list(self._problem.values.shape, 1),
            "filled": filled,
            "filled_share": filled / (filled + self._problem.survey.measured_count),
            "solid": self._solid_note,
            "outliers": self._repair.outliers().count,
            "outliers_replaced": self.settings["outliers"],
            "expected_error": self.expected_error.tolist() if known else None,
            "rank": self.rank,
            "converged": self.converged,
            "iterations": self.iterations,
        }

    def __str__(self) -> str:
        facts = self.summary()
        how = f"{self.method} at rank {self.rank}" if self.rank else self.method
        if self.method == "auto" and self.blend:
            names = {"svd": f"svd at rank {self.rank}"}
            shares = {names.get(name, name): f"{share:.0%}" for name, share in self.blend.items()}
            how = "auto: " + ", ".join(f"{share} {name}" for name, share in shares.items() if share != "0%")
        return summaries.paragraph(
            summaries.filled(facts, how),
            facts["solid"],
            summaries.expected_error(facts),
            summaries.outliers(facts),
            "" if self.method in VALIDATED else summaries.convergence(self.converged, self.iterations),
        )
