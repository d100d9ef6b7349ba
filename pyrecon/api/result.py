"""What `repair` returns."""

from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api.series import Series
from pyrecon.methods.problem import Fit, Problem


class Result:
    """A reconstructed series. Its arrays have the input's kind and axis order; all but `data` are made on first use."""

    def __init__(self, series: Series, problem: Problem, fit: Fit, settings: dict[str, Any], solid_note: str) -> None:
        self._series, self._problem, self._fit, self._solid_note = series, problem, fit, solid_note
        self.data = series.wrap(series.pass_through(problem.values, problem.solid))
        self.axes = series.layout.letters
        self.settings = settings
        self.method = fit.method
        self.rank = series.layout.outward_list(fit.rank, 1) if isinstance(fit.rank, tuple) else fit.rank
        self.converged = fit.converged
        self.iterations = len(fit.history)
        self.history = np.array(fit.history)

    @cached_property
    def filled(self) -> Any:
        """True where a value was filled."""
        return self._series.wrap_extra(self._problem.gaps())

    @cached_property
    def solid(self) -> Any:
        """True where a value is solid, and was passed through."""
        return self._series.wrap_extra(np.broadcast_to(self._problem.solid, self._problem.values.shape))

    @cached_property
    def denoised(self) -> Any:
        """The model's value everywhere in the fluid, measured points included."""
        model = self._fit.denoise()
        np.copyto(model, self._problem.values, where=self._problem.solid)
        return self._series.wrap(model)

    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON."""
        filled = int(self._problem.gap_counts.sum())
        return {
            "method": self.method,
            "axes": self.axes,
            "shape": self._series.layout.outward_list(self._problem.values.shape, 1),
            "filled": filled,
            "filled_share": filled / (filled + self._problem.survey.measured_count),
            "solid": self._solid_note,
            "rank": self.rank,
            "converged": self.converged,
            "iterations": self.iterations,
        }

    def __str__(self) -> str:
        facts = self.summary()
        rank = f" at rank {self.rank}" if self.rank else ""
        lines = [
            f"Filled {facts['filled']:,} values ({facts['filled_share']:.1%}) of {'×'.join(map(str, facts['shape']))} "
            f"({self.axes}) by {self.method}{rank}",
            facts["solid"].capitalize(),
        ]
        if self.iterations:
            lines.append(f"{'Converged' if self.converged else 'NOT converged'} after {self.iterations} iterations")
        return "\n".join(lines)

    __repr__ = __str__
