"""What `repair` returns."""

from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api.devices import on_device
from pyrecon.api.series import Series
from pyrecon.methods.repairing import VALIDATED, Repair
from pyrecon.methods.uncertainty import Uncertainty


class Result:
    """A reconstructed series. Its arrays have the input's kind and axis order; all but `data` are made on first use."""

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
        self.iterations = len(fit.history)
        self.history = np.array(fit.history)

    @cached_property
    def filled(self) -> Any:
        """True where a value was filled, or an outlier replaced."""
        return self._series.wrap_extra(self._problem.gaps())

    @cached_property
    def solid(self) -> Any:
        """True where a value is solid, and was passed through."""
        return self._series.wrap_extra(np.broadcast_to(self._problem.solid, self._problem.values.shape))

    @cached_property
    def outliers(self) -> Any:
        """True at the spurious values: replaced with `outliers=True`, and otherwise only suspected."""
        return self._series.wrap_extra(self._repair.outliers().mask(self._problem.values.shape))

    @cached_property
    def denoised(self) -> Any:
        """The model's value everywhere in the fluid, measured points included."""
        model = self._repair.fit.denoise()
        np.copyto(model, self._problem.values, where=self._problem.solid)
        return self._series.wrap(model)

    @cached_property
    def std(self) -> Any:
        """The standard deviation of each value's error: 0 where it was measured, NaN in solids."""
        return self._series.wrap_extra(self._uncertainty().std(self._problem.gaps()))

    @cached_property
    def expected_error(self) -> np.ndarray:
        """Per component, the RMS error to expect at the gaps, in the data's units."""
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
            how = "auto: " + ", ".join(f"{share:.0%} {names.get(name, name)}" for name, share in self.blend.items())
        lines = [
            f"Filled {facts['filled']:,} values ({facts['filled_share']:.1%}) of {'×'.join(map(str, facts['shape']))} "
            f"({self.axes}) by {how}",
            facts["solid"].capitalize(),
        ]
        if facts["expected_error"] and facts["filled"]:
            errors = [f"{error:.3g}" for error in facts["expected_error"]]
            lines.append(f"Expected RMS error at the gaps: {', '.join(errors)}")
        if facts["outliers_replaced"]:
            lines.append(f"Replaced {facts['outliers']:,} spurious values")
        elif facts["outliers"]:
            lines.append(f"Kept {facts['outliers']:,} values that look spurious; outliers=True replaces them")
        if self.iterations and self.method not in VALIDATED:
            lines.append(f"{'Converged' if self.converged else 'NOT converged'} after {self.iterations} iterations")
        return "\n".join(lines)

    __repr__ = __str__
