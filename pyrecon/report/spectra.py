"""Singular values and energy spectra. Large series are sampled, with the same points for every curve."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from pyrecon.api.analysis import Analysis
from pyrecon.api.layout import Layout
from pyrecon.errors import InputError
from pyrecon.report.style import COLOURS, axes_or_new, finish, label

SHORTEST_LINE = 8
_SAMPLED_VALUES = 2**20
_MOST_SNAPSHOTS = 512
_TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1, "label": "truth"}
_BEFORE: dict[str, Any] = {"color": COLOURS[1], "label": "before"}
_AFTER: dict[str, Any] = {"color": COLOURS[0], "label": "after"}


def singular_values(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Those of the snapshot matrix, over the largest. Points that are ever solid, or lack a truth, are left out."""
    ax = axes_or_new(ax)
    sample = _Lines(analysis, -1)
    fields = [analysis.estimate, analysis.truth] if analysis.has_truth else [analysis.estimate]
    matrices = [sample.of(field)[:, :_MOST_SNAPSHOTS] for field in fields]
    complete = np.isfinite(matrices[0]).all(axis=1)
    if analysis.has_truth and (both := complete & np.isfinite(matrices[1]).all(axis=1)).any():
        complete = both
    for matrix, style in zip(matrices, (_AFTER | {"label": "estimate"}, _TRUTH), strict=False):
        if complete.any() and np.isfinite(matrix[complete]).all() and matrix[complete].any():
            values = np.linalg.svd(matrix[complete], compute_uv=False)
            ax.semilogy(1 + np.arange(len(values)), np.maximum(values / values[0], 1e-16), **style)
    is_whole = sample.is_whole and analysis.fields.shape[-1] <= _MOST_SNAPSHOTS
    return finish(ax, "Singular values" + ("" if is_whole else " (of a sample)"), "mode", "σ / σ₁")


def energy_spectrum(analysis: Analysis, along: str = "x", ax: Axes | None = None) -> Axes:
    """Before and after, along "x", "y", "z" or "t": the Hann periodogram of the fluctuations, over all components.

    Before, gaps count as no fluctuation and the energy is scaled up for them, so they show as a flat floor.
    """
    letters = Layout(analysis.fields.letters).inner[1:]
    if along not in set(letters) or analysis.fields.shape[1 + letters.index(along)] < SHORTEST_LINE:
        raise InputError(f"a spectrum needs an axis of {SHORTEST_LINE} or more points, and {along!r} is none")
    ax, axis = axes_or_new(ax), letters.index(along)
    sample = _Lines(analysis, axis)
    mean: np.ndarray | float = 0.0
    if along != "t" and analysis.fields.shape[-1] >= SHORTEST_LINE:
        mean = sample.of([np.broadcast_to(_time_mean(part), part.shape) for part in analysis.estimate])
    after = sample.of(analysis.estimate) - mean
    before = np.where(sample.of(analysis.filled) == 1, np.nan, after)
    curves = [(before, _BEFORE), (after, _AFTER)]
    if analysis.has_truth:
        curves.append((sample.of(analysis.truth) - mean, _TRUTH))
    # The edge of a body would leak energy to every wavenumber.
    clear = np.isfinite(after).all(axis=1)
    for lines, style in curves:
        frequencies, energy = periodogram(lines[clear] if clear.any() else lines)
        if (energy > 0).any():
            ax.loglog(frequencies, energy, **style)
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    if ax.lines:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if after.shape[1] < 300 else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
    step = "snapshot" if along == "t" else "grid step"
    title = f"Energy spectrum along {label(analysis.fields.axes[axis].name)}"
    return finish(ax, title, f"cycles per {step}", "energy density")


def periodogram(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean one-sided density of (line, point) values with NaN gaps. Its integral is their variance."""
    seen = np.isfinite(lines)
    places = np.flatnonzero(seen.any(axis=0))
    if len(places) < 4:
        return np.zeros(0), np.zeros(0)
    # Values on a lattice are a coarser grid, not a gappy fine one.
    step = int(np.gcd.reduce(np.diff(places)))
    index = (seen.any(axis=1), slice(places[0], places[-1] + 1, step))
    lines, seen = lines[index], seen[index]
    window = np.hanning(lines.shape[1] + 2)[1:-1]
    tapered = np.where(seen, lines - np.nanmean(lines, axis=1, keepdims=True), 0) * window
    energy = 2 * step * (np.abs(np.fft.rfft(tapered)) ** 2).sum(axis=0) / (seen * window**2).sum()
    return np.fft.rfftfreq(lines.shape[1], step)[1:], energy[1:]


class _Lines:
    """A fixed choice of lines along one axis."""

    def __init__(self, analysis: Analysis, axis: int) -> None:
        components, *lengths = analysis.fields.shape
        length = lengths.pop(axis)
        count = math.prod(lengths)
        wanted = max(_SAMPLED_VALUES // (components * min(length, 4096)), 1)
        chosen = np.sort(np.random.default_rng(0).choice(count, min(count, wanted), replace=False))
        self._axis, self._index, self.is_whole = axis, np.unravel_index(chosen, lengths), wanted >= count
        self._solid = self._gather(analysis.solid)

    def of(self, components: Sequence[np.ndarray]) -> np.ndarray:
        return np.where(self._solid, np.nan, self._gather(components).astype(float))

    def _gather(self, components: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.moveaxis(part, self._axis, -1)[self._index] for part in components])


def _time_mean(values: np.ndarray) -> np.ndarray:
    """Of the values that there are: a moving body leaves NaN at some times."""
    seen = np.isfinite(values)
    total = values.sum(axis=-1, keepdims=True, where=seen, dtype=float)
    return total / np.maximum(seen.sum(axis=-1, keepdims=True), 1)
