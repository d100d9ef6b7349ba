"""Maps of one plane of one snapshot. Solids are grey and gaps white."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm

from pyrecon.api.analysis import Analysis
from pyrecon.api.fields import Axis
from pyrecon.errors import InputError
from pyrecon.report.style import SOLID_GREY, axes_or_new, label

_MOST_CELLS_A_SIDE = 1200  # more than a figure has pixels


class Plane:
    """The cut through the worst place of a component. With one space axis, the other axis of the map is time."""

    def __init__(self, analysis: Analysis, component: int | str = 0, snapshot: int | None = None) -> None:
        self.analysis, self.component = analysis, analysis.component(component)
        self.name, self.unit = analysis.fields.names[self.component], analysis.fields.units[self.component]
        lengths, axes = analysis.fields.shape[1:], analysis.fields.axes
        *place, time = analysis.worst(self.component)
        if snapshot is not None and snapshot not in range(-lengths[-1], lengths[-1]):
            raise InputError(f"there is no snapshot {snapshot}; the series has {lengths[-1]}")
        shown = sorted(sorted(range(len(lengths)), key=lambda axis: lengths[axis] == 1)[:2])
        self._index: list[Any] = [*place, time if snapshot is None else snapshot]
        names = [*(f"{label(axis.name)} plane" for axis in axes[:-1]), "snapshot"]
        self.where = ", ".join(
            f"{names[axis]} {self._index[axis]}" for axis, n in enumerate(lengths) if axis not in shown and n > 1
        )
        for axis in shown:
            self._index[axis] = slice(None, None, lengths[axis] // _MOST_CELLS_A_SIDE + 1)
        self._axes = [axes[axis] if _is_drawable(axes[axis]) else Axis(f"{axes[axis].name} index") for axis in shown]
        self._positions = [
            (np.arange(lengths[axis]) if drawn.positions is None else drawn.positions)[self._index[axis]]
            for axis, drawn in zip(shown, self._axes, strict=True)
        ]
        self._is_spatial = shown[-1] < len(lengths) - 1
        self._solid = analysis.solid[self.component][tuple(self._index)]

    def cut(self, components: Sequence[np.ndarray]) -> np.ndarray:
        return np.where(self._solid, np.nan, components[self.component][tuple(self._index)].astype(float))

    @property
    def aspect(self) -> float | None:
        """The length of a unit up over that of a unit across, where the two can be compared."""
        across, up = (axis.unit.lower() for axis in self._axes)
        if self._is_spatial and across.startswith("degree") and up.startswith("degree"):
            return float(1 / max(np.cos(np.radians(self._positions[1].mean())), 0.2))
        is_comparable = across == up and (self._axes[0].positions is None) == (self._axes[1].positions is None)
        return 1.0 if self._is_spatial and is_comparable else None

    @property
    def height_over_width(self) -> float:
        width, height = (float(np.ptp(at.astype(float))) or 1.0 for at in self._positions)
        return 0.6 if self.aspect is None else self.aspect * height / width

    def draw_field(self, ax: Axes, values: np.ndarray, title: str) -> Axes:
        """On the colour scale of the truth or the estimate, so that all maps of a field can be compared."""
        reference = self.cut(self.analysis.truth if self.analysis.has_truth else self.analysis.estimate)
        low, high = _limits(reference)
        if min(-low, high) > 0.4 * max(-low, high):
            # The middle of this map is darker than the white of a gap.
            return self._draw(ax, values, title, self.name, cmap="coolwarm", vmin=min(low, -high), vmax=max(-low, high))
        return self._draw(ax, values, title, self.name, cmap="viridis", vmin=low, vmax=high)

    def draw_size(self, ax: Axes, values: np.ndarray, title: str, quantity: str) -> Axes:
        largest = np.max(values, initial=0, where=np.isfinite(values))
        # On a linear scale the few largest values would leave the rest black.
        norm = PowerNorm(0.5, 0, largest or 1)
        return self._draw(ax, values, title, f"{quantity} {self.name}", cmap="magma", norm=norm)

    def _draw(self, ax: Axes, values: np.ndarray, title: str, quantity: str, **scale: Any) -> Axes:
        mesh = ax.pcolormesh(*self._positions, values.T, shading="nearest", rasterized=True, **scale)
        if self._solid.any():
            body = np.where(self._solid.T, 1.0, np.nan)
            ax.pcolormesh(*self._positions, body, shading="nearest", rasterized=True, cmap=ListedColormap([SOLID_GREY]))
        across, up = (label(axis.name, axis.unit) for axis in self._axes)
        ax.set(xlabel=across, ylabel=up, aspect=self.aspect or "auto")
        ax.set_title(", ".join(filter(None, [title, self.where])), fontsize="medium")
        # An inset keeps the bar as tall as the map, whatever the aspect ratio.
        ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=label(quantity, self.unit))
        return ax


def truth_map(
    analysis: Analysis, component: int | str = 0, snapshot: int | None = None, ax: Axes | None = None
) -> Axes:
    """The truth. Like every map, it shows the worst snapshot and plane unless `snapshot` is given."""
    plane = Plane(analysis, component, snapshot)
    return plane.draw_field(axes_or_new(ax), plane.cut(analysis.truth), "Truth")


def measured_map(
    analysis: Analysis, component: int | str = 0, snapshot: int | None = None, ax: Axes | None = None
) -> Axes:
    """The input, with its gaps."""
    plane = Plane(analysis, component, snapshot)
    measured = np.where(plane.cut(analysis.filled) == 1, np.nan, plane.cut(analysis.estimate))
    return plane.draw_field(axes_or_new(ax), measured, "Measured")


def estimate_map(
    analysis: Analysis, component: int | str = 0, snapshot: int | None = None, ax: Axes | None = None
) -> Axes:
    """The result."""
    plane = Plane(analysis, component, snapshot)
    return plane.draw_field(axes_or_new(ax), plane.cut(analysis.estimate), "Estimate")


def error_map(
    analysis: Analysis, component: int | str = 0, snapshot: int | None = None, ax: Axes | None = None
) -> Axes:
    """|truth − estimate|."""
    plane = Plane(analysis, component, snapshot)
    error = np.abs(plane.cut(analysis.truth) - plane.cut(analysis.estimate))
    return plane.draw_size(axes_or_new(ax), error, "Absolute error", "error in")


def uncertainty_map(
    analysis: Analysis, component: int | str = 0, snapshot: int | None = None, ax: Axes | None = None
) -> Axes:
    """The result's `std`."""
    plane = Plane(analysis, component, snapshot)
    return plane.draw_size(axes_or_new(ax), plane.cut(analysis.std), "Uncertainty", "std of")


def _is_drawable(axis: Axis) -> bool:
    if axis.positions is None or axis.positions.dtype.kind not in "fiu":
        return False
    steps = np.diff(axis.positions.astype(float))
    return bool((steps > 0).all() or (steps < 0).all())


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Percentiles, so that one spurious vector does not take the whole scale."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [0.2, 99.8]) if finite.size else (0, 1)
    return float(low), float(high)
