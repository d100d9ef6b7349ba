"""The grid that a basis or a trained model was fitted on, and the check of new snapshots against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.checks import real_array
from pyrecon.api.grids import JITTER, known_coordinates
from pyrecon.api.layout import Layout
from pyrecon.api.series import Series, is_labelled, open_series
from pyrecon.errors import InputError

_ROUNDING = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class FittedGrid:
    owner: str  # "basis" or "model", for messages
    axes: str  # the training data's order
    shape: tuple[int, ...]  # (component, *space)
    variables: Sequence[str]  # none for plain arrays
    coordinates: Mapping[str, np.ndarray]  # by letter, where known
    slack: float = JITTER  # of a step: how far new coordinates may be from these

    def open(
        self, data: Any, axes: str | None, variables: Sequence[str] | None, coords: Any
    ) -> tuple[Series, str | None, Sequence[str] | None]:
        """New snapshots, which must lie on this grid, with the axes and variables that they were opened by."""
        if not is_labelled(data):
            axes = axes or self._order_of(real_array(data).shape)
        elif not variables and _is_dataset(data) and set(self.variables) & set(data.data_vars):
            if not set(self.variables) <= set(data.data_vars):
                raise InputError(
                    f"the {self.owner} was fitted on {', '.join(self.variables)}, but the data has "
                    f"{', '.join(map(str, data.data_vars))}; choose the matching ones, in order, with variables="
                )
            variables = self.variables
        series = open_series(data, axes, variables)
        if series.shape[:-1] != self.shape:
            raise self._other_shape(_describe(series.shape[:-1], series.layout))
        # Space axes go by their order: data on x and z may come back as x and y.
        own_letters = dict(zip(series.layout.inner, Layout(self.axes).inner, strict=True))
        for letter, given in space_coordinates(series, coords).items():
            own = self.coordinates.get(own_letters[letter], given)
            if len(own) > 1 and not np.allclose(given, own, _ROUNDING, self.slack * np.abs(np.gradient(own))):
                raise InputError(
                    f"the {self.owner} was fitted at other {letter} coordinates ({own[0]:g} to {own[-1]:g}; the data "
                    f"has {given[0]:g} to {given[-1]:g}); give it data on its own grid, or fit one on this grid"
                )
        return series, axes, variables

    def _order_of(self, shape: tuple[int, ...]) -> str:
        """The training data's order or else the usual one, with or without time: the first that fits."""
        inner = Layout(self.axes).inner
        lengths = dict(zip(inner, self.shape, strict=False))
        usual = inner if self.shape[0] > 1 else inner[1:]
        for order in (self.axes, self.axes.replace("t", ""), usual, usual[:-1], inner, inner[:-1]):
            if len(order) == len(shape) and all(
                letter == "t" or lengths.get(letter, 1) == length for letter, length in zip(order, shape, strict=True)
            ):
                return order
        raise self._other_shape(f"shape {shape}, which does not fit the axes '{self.axes}'")

    def _other_shape(self, found: str) -> InputError:
        return InputError(
            f"the {self.owner} takes {_describe(self.shape, Layout(self.axes))}, but the data has {found}; "
            f"name its axes with axes=, or fit a {self.owner} on this grid"
        )


def variable_names(data: Any, series: Series) -> list[str]:
    """Those of the Dataset's variables that are the series' components."""
    return series.names if _is_dataset(data) and set(series.names) <= set(data.data_vars) else []


def space_coordinates(series: Series, coords: Any) -> dict[str, np.ndarray]:
    """By letter, where they are known."""
    given, found = known_coordinates(series, coords), {}
    for letter, length in zip(series.layout.inner[1:-1], series.shape[1:-1], strict=True):
        if letter in given and np.asarray(given[letter]).dtype.kind in "fiu":
            found[letter] = np.asarray(given[letter], float)
            if found[letter].shape != (length,):
                raise InputError(f"give one {letter} coordinate for each of the {length} points")
    return found


def _is_dataset(data: Any) -> bool:
    return is_labelled(data) and hasattr(data, "data_vars")


def _describe(shape: tuple[int, ...], layout: Layout) -> str:
    points = f"{summaries.size(shape[1:])} points ({', '.join(layout.inner[1:-1])})"
    return f"{shape[0]} component{'s' * (shape[0] > 1)} on {points}"
