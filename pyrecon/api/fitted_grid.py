"""The grid that a basis was fitted on, and the check of new snapshots against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrecon.api.checks import real_array
from pyrecon.api.grids import JITTER, coordinates_by_letter
from pyrecon.api.layout import Layout
from pyrecon.api.series import Series, is_labelled, open_series
from pyrecon.errors import InputError


@dataclass(frozen=True)
class FittedGrid:
    axes: str  # the training data's order
    shape: tuple[int, ...]  # (component, *space)
    variables: Sequence[str]  # none for plain arrays
    coordinates: Mapping[int, np.ndarray]  # by space axis, where known

    @classmethod
    def of(cls, data: Any, series: Series, coords: Any) -> "FittedGrid":
        names = series.names if _is_dataset(data) and set(series.names) <= set(data.data_vars) else []
        return cls(series.layout.letters, series.shape[:-1], names, _space_coordinates(series, coords))

    def open(self, data: Any, axes: str | None, variables: Sequence[str] | None, coords: Any) -> Series:
        """New snapshots, which must lie on this grid."""
        if not is_labelled(data):
            axes = axes or self._order_of(real_array(data).shape)
        elif not variables and _is_dataset(data) and set(self.variables) & set(data.data_vars):
            if not set(self.variables) <= set(data.data_vars):
                raise InputError(
                    f"the basis was fitted on {', '.join(self.variables)}, but the data has "
                    f"{', '.join(map(str, data.data_vars))}; choose the matching ones, in order, with variables="
                )
            variables = self.variables
        series = open_series(data, axes, variables)
        if series.shape[:-1] != self.shape:
            raise InputError(
                f"the basis takes {_describe(self.shape)}, but the data has {_describe(series.shape[:-1])}; "
                "name its axes with axes=, or fit a basis on this grid"
            )
        for axis, given in _space_coordinates(series, coords).items():
            if axis in self.coordinates and not _same_places(self.coordinates[axis], given):
                own = self.coordinates[axis]
                raise InputError(
                    f"the basis was fitted at other {series.layout.inner[1 + axis]} coordinates ({own[0]:g} to "
                    f"{own[-1]:g}; the data has {given[0]:g} to {given[-1]:g}); fit a basis on this grid"
                )
        return series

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
        raise InputError(
            f"the basis takes {_describe(self.shape)}, with axes '{self.axes}', but the data has shape {shape}; "
            "name its axes with axes=, or fit a basis on this grid"
        )


def _is_dataset(data: Any) -> bool:
    return is_labelled(data) and hasattr(data, "data_vars")


def _describe(shape: tuple[int, ...]) -> str:
    return f"{shape[0]} component{'s' * (shape[0] > 1)} on {'×'.join(map(str, shape[1:]))} points"


def _space_coordinates(series: Series, coords: Any) -> dict[int, np.ndarray]:
    given = series.coordinates() | coordinates_by_letter(series, coords)
    found = {}
    for axis, letter in enumerate(series.layout.inner[1:-1]):
        if letter in given and np.asarray(given[letter]).dtype.kind in "fiu":
            found[axis] = np.asarray(given[letter], float)
            if found[axis].shape != (series.shape[1 + axis],):
                raise InputError(f"give one {letter} coordinate for each of the {series.shape[1 + axis]} points")
    return found


def _same_places(own: np.ndarray, given: np.ndarray) -> bool:
    return len(own) < 2 or np.allclose(given, own, np.finfo(np.float32).eps, JITTER * np.abs(np.gradient(own)))
