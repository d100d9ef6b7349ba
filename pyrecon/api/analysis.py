"""`pyrecon.analyse`: a result beside its truth, and the errors between them."""

from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api.fields import Fields
from pyrecon.errors import InputError
from pyrecon.kernels.error_sums import ErrorSums, error_sums


class Analysis:
    """What the plots draw from. Its arrays are lists of one (*space, time) view a component."""

    def __init__(self, result: Any, truth: Any = None) -> None:
        self.result = result
        self.fields = Fields.of(result.data, result.axes, list(getattr(result.filled, "data_vars", ())))
        self.estimate = list(self.fields.components)
        self.filled = self.fields.alike(result.filled)
        self.solid = self.fields.alike(result.solid)
        self.has_truth = truth is not None
        self._truth = self.fields.matching(truth) if self.has_truth else None

    @property
    def truth(self) -> list[np.ndarray]:
        if self._truth is None:
            raise InputError("errors need the complete series; give truth= to analyse")
        return self._truth

    @cached_property
    def std(self) -> list[np.ndarray]:
        return self.fields.alike(self.result.std)

    @cached_property
    def sums(self) -> ErrorSums:
        return error_sums(self.truth, self.estimate, self.filled, self.solid)

    def component(self, key: int | str) -> int:
        """The index of a component that is given by index or name."""
        names = self.fields.names
        if key not in names and key not in range(len(names)):
            raise InputError(f"there is no component {key!r}; choose among {', '.join(names)}")
        return names.index(key) if isinstance(key, str) else key

    def rrmse(self, per: str | None = None, at_gaps: bool = False) -> Any:
        """The relative error as a fraction: one number, or one `per` "component" or "snapshot"."""
        sums = self.sums
        return relative(*((sums.gap_error, sums.gap_size) if at_gaps else (sums.error, sums.size)), per)

    def gap_error(self, per: str | None = None) -> Any:
        """The error at the gaps relative to the fluctuations there: the true time mean scores 1."""
        return relative(self.sums.gap_error, self.sums.gap_fluctuation, per)

    def errors(self) -> dict[str, Any]:
        """The main figures, ready for JSON."""

        def figures(per: str | None) -> dict[str, Any]:
            return {"rrmse": self.rrmse(per), "rrmse_at_gaps": self.rrmse(per, True), "gap_error": self.gap_error(per)}

        each = figures("component")
        components = {name: {key: float(each[key][i]) for key in each} for i, name in enumerate(self.fields.names)}
        return {**figures(None), "errors_by_component": components}

    def worst(self, component: int) -> tuple[int, ...]:
        """The index (*space, time) of the largest error or, without a truth, of a gap where gaps are thickest."""
        if self.has_truth:
            time = int(self.sums.largest[component].argmax())
            badness = np.abs(self.truth[component][..., time] - self.estimate[component][..., time])
            badness = np.where(self.solid[component][..., time], 0, np.nan_to_num(badness))
        else:
            filled, solid = self.filled[component], self.solid[component]
            space = tuple(range(filled.ndim - 1))
            # A snapshot with nothing measured would show nothing to compare with.
            time = int((filled.sum(axis=space) * ~(filled | solid).all(axis=space)).argmax())
            gaps = filled[..., time]
            badness = (
                np.broadcast_to(gaps.sum(axis=(0, 1)) * ~gaps.all(axis=(0, 1)), gaps.shape) if gaps.ndim > 2 else gaps
            )
        return (*map(int, np.unravel_index(badness.argmax(), badness.shape)), time)


def analyse(result: Any, truth: Any = None) -> Analysis:
    """Set a result of `repair` or `upscale` beside the complete series, if there is one, for errors and plots."""
    return Analysis(result, truth)


def relative(error: np.ndarray, size: np.ndarray, per: str | None = None) -> Any:
    """The root of a ratio of (component, time) sums. It is NaN where there is nothing to compare."""
    axes = {None: None, "component": 1, "snapshot": 0}
    if per not in axes:
        raise InputError(f"unknown per={per!r}; choose 'component' or 'snapshot'")
    above, below = error.sum(axes[per]), size.sum(axes[per])
    ratio = np.sqrt(above / np.where(below > 0, below, np.nan))
    return float(ratio) if per is None else ratio
