"""`pyrecon.write_report`: the error analysis of one result."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyrecon.api.analysis import Analysis
from pyrecon.api.layout import Layout
from pyrecon.atomic import check_target
from pyrecon.report import curves as curve_plots
from pyrecon.report import maps, spectra
from pyrecon.report.html import Picture, Section, Table, write_page
from pyrecon.report.numbers import percent

_MOST_MAPPED_COMPONENTS = 6


def write_report(
    path: str | os.PathLike[str],
    result: Any,
    truth: Any = None,
    *,
    title: str = "Reconstruction report",
    facts: Mapping[str, Any] | None = None,
    curves: Mapping[str, Sequence[float]] | None = None,
    overwrite: bool = False,
) -> None:
    """Write one self-contained page. `facts` join its summary, and `curves` are losses by epoch."""
    check_target(path, overwrite)
    analysis = result if isinstance(result, Analysis) else Analysis(result, truth)
    summary = {**(facts or {}), **analysis.result.summary()}
    summary.pop("expected_error", None)  # it has a section, with units
    sections = [
        Section("Summary", tables=[_facts(summary)]),
        _errors(analysis) if analysis.has_truth else _expected_errors(analysis),
        *(_maps(analysis, index) for index in range(min(len(analysis.estimate), _MOST_MAPPED_COMPONENTS))),
        _spectra(analysis),
        _run(analysis, curves),
    ]
    alerts = ["The iteration stopped before it converged."] if summary.get("converged") is False else []
    write_page(path, title, [section for section in sections if section.tables or section.pictures], alerts, overwrite)


def _facts(facts: Mapping[str, Any], caption: str = "") -> Table:
    rows = [(key.replace("_", " ").capitalize(), _text(key, value)) for key, value in facts.items()]
    return Table([row for row in rows if row[1]], caption=caption)


def _text(key: str, value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_text(key, item)}" for name, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return (" × " if "shape" in key else ", ").join(_text(key, item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return percent(float(value)) if key.endswith(("share", "blend", "error", "rrmse")) else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def _errors(analysis: Analysis) -> Section:
    errors = analysis.errors()
    each = errors["errors_by_component"]
    rows = [
        (name, *(percent(figures[key]) for key in ("rrmse", "rrmse_at_gaps", "gap_error")))
        for name, figures in [*(each.items() if len(each) > 1 else []), ("all", errors)]
    ]
    return Section(
        "Error against the truth",
        "RRMSE is ‖truth − estimate‖ / ‖truth‖, and a large mean makes it small. The last column divides the error at "
        "the gaps by the fluctuations there instead: filling with the true time mean would score 100%.",
        [Table(rows, ("Component", "RRMSE", "RRMSE at the gaps", "Gap error over fluctuations"))],
        [Picture.of(plot, analysis) for plot in (curve_plots.error_per_snapshot, curve_plots.error_density)],
    )


def _expected_errors(analysis: Analysis) -> Section:
    expected = analysis.result.expected_error
    if not np.isfinite(expected).any():
        return Section("Expected error")
    described = zip(analysis.fields.names, np.ravel(expected), analysis.fields.units, strict=True)
    rows = [(name, f"{error:.3g} {unit}".strip()) for name, error, unit in described]
    return Section(
        "Expected error",
        "No truth was given, so this is the method's own estimate, in the data's units.",
        [Table(rows, ("Component", "RMS error at the gaps"))],
    )


def _maps(analysis: Analysis, component: int) -> Section:
    plots = [maps.measured_map, maps.estimate_map]
    if analysis.has_truth:
        plots += [maps.truth_map, maps.error_map]
    plots.append(maps.uncertainty_map)
    plane = maps.Plane(analysis, component)
    height = float(np.clip(0.9 + 3.5 * plane.height_over_width, 1.9, 5.2))
    choice = "the error is largest" if analysis.has_truth else "most values were filled"
    text = f"Where {choice}. Solids are grey and gaps white."
    if component == _MOST_MAPPED_COMPONENTS - 1 < len(analysis.estimate) - 1:
        text += " Further components are not mapped."
    pictures = [Picture.of(plot, analysis, component, height=height) for plot in plots]
    return Section(f"Maps of {plane.name}", text, pictures=pictures)


def _spectra(analysis: Analysis) -> Section:
    *space, time = zip(Layout(analysis.fields.letters).inner[1:], analysis.fields.shape[1:], strict=True)
    longest = max(space, key=lambda axis: axis[1])
    pictures = [
        Picture.of(spectra.energy_spectrum, analysis, letter)
        for letter, length in (longest, time)
        if length >= spectra.SHORTEST_LINE
    ]
    if time[1] > 1:
        pictures.append(Picture.of(spectra.singular_values, analysis))
    text = "Before, gaps spread energy over all scales, and a coarse grid ends at its own limit."
    return Section("Spectra", text, pictures=pictures)


def _run(analysis: Analysis, curves: Mapping[str, Sequence[float]] | None) -> Section:
    pictures = [Picture.of(curve_plots.filled_per_snapshot, analysis)] if analysis.fields.shape[-1] > 1 else []
    if len(analysis.result.history):
        pictures.append(Picture.of(curve_plots.convergence, analysis))
    if curves:
        pictures.append(Picture.of(curve_plots.learning_curves, curves))
    return Section("The run", tables=[_facts(analysis.result.settings, "Settings")], pictures=pictures)
