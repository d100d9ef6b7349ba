"""Errors, gaps and convergence as curves."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyrecon.api.analysis import Analysis
from pyrecon.kernels.runtime import row_chunks
from pyrecon.report.style import COLOURS, axes_or_new, finish, label

_BIN_EDGES = np.linspace(-1, 1, 102)


def error_per_snapshot(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The RRMSE of each snapshot, over all values and at the gaps alone."""
    curves = {"all values": analysis.rrmse("snapshot"), "gaps alone": analysis.rrmse("snapshot", at_gaps=True)}
    ax = _plot(ax, {name: 100 * values for name, values in curves.items()})
    ax.set_ylim(bottom=0)
    return finish(ax, "Error per snapshot", "snapshot", "RRMSE [%]")


def filled_per_snapshot(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The share of the fluid's values that were filled."""
    space = tuple(range(len(analysis.fields.shape) - 2))
    filled = sum(mask.sum(axis=space) for mask in analysis.filled)
    fluid = sum(mask[..., 0].size - mask.sum(axis=space) for mask in analysis.solid)
    ax = _plot(ax, {"": 100 * filled / np.maximum(fluid, 1)})
    ax.set_ylim(0, 102)
    return finish(ax, "Filled values", "snapshot", "share [%]")


def error_density(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Per component, the probability density of (truth − estimate) over its largest size, at the filled values."""
    ax = axes_or_new(ax)
    for index, (name, colour) in enumerate(zip(analysis.fields.names, cycle(COLOURS))):
        truth, estimate, filled = analysis.truth[index], analysis.estimate[index], analysis.filled[index]
        largest = analysis.sums.largest[index].max() or 1.0
        counts = np.zeros(len(_BIN_EDGES) - 1)
        for rows in row_chunks(len(truth), truth[0].size):
            error = (truth[rows].astype(float) - estimate[rows])[filled[rows]] / largest
            counts += np.histogram(error[np.isfinite(error)], len(counts), (-1, 1))[0]
        if counts.any():
            ax.stairs(counts / counts.sum() / np.diff(_BIN_EDGES), _BIN_EDGES, color=colour, label=label(name))
            ax.set_yscale("log")
    return finish(ax, "Error density at the gaps", "error / largest error", "probability density")


def convergence(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The result's `history`."""
    ax = _plot(ax, {"": analysis.result.history}, first=1, logarithmic=True)
    return finish(ax, "Convergence", "iteration", "change")


def learning_curves(curves: Mapping[str, Sequence[float]], ax: Axes | None = None) -> Axes:
    """Losses by name, one value an epoch."""
    return finish(_plot(ax, curves, first=1, logarithmic=True), "Training", "epoch", "loss")


def _plot(
    ax: Axes | None, curves: Mapping[str, Sequence[float] | np.ndarray], first: int = 0, logarithmic: bool = False
) -> Axes:
    ax = axes_or_new(ax)
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        values = np.asarray(curve, float)
        # Markers keep values between undefined ones visible.
        marker = "." if len(values) < 50 or np.isnan(values).any() else ""
        ax.plot(first + np.arange(len(values)), values, color=colour, marker=marker, linewidth=1.2, label=label(name))
        if logarithmic and (values > 0).any():
            ax.set_yscale("log", nonpositive="mask")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return ax
