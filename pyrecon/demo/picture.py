"""The demo's picture."""

from pathlib import Path

from matplotlib.figure import Figure

from pyrecon.api.analysis import Analysis
from pyrecon.report import maps


def save_picture(path: Path, analysis: Analysis, title: str) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    plots = (maps.measured_map, maps.estimate_map, maps.truth_map, maps.error_map)
    for plot, ax in zip(plots, figure.subplots(2, 2).flat, strict=True):
        plot(analysis, "v", ax=ax)
    figure.suptitle(title)
    figure.savefig(path, format="png", dpi=120)
