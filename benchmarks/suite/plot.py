"""Error against time, with a panel for each task and case."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_MARKERS = {"Python": "o", "command": "s", "C++": "D", "peer": "^"}
_COLUMNS = 3


def plot(records: list[dict[str, Any]], path: Path) -> None:
    panels = defaultdict(list)
    for record in records:
        if "cold_s" in record:
            panels[f"{record['task']}: {record['case']}, threads: {record['threads']}"].append(record)
    panels = {title: points for title, points in panels.items() if any("error_percent" in point for point in points)}
    columns, rows = min(len(panels), _COLUMNS) or 1, -(-len(panels) // _COLUMNS) or 1
    figure = Figure((6 * columns, 4.2 * rows), layout="constrained")
    for number, (title, points) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, xscale="log", yscale="log")
        axes.set(xlabel="seconds, warm where run twice", ylabel="error, % of the fluctuations")
        axes.set_title(title, fontsize=9)
        _draw(axes, points)
    figure.savefig(path, dpi=min(110, 30_000 / figure.get_figheight()))


def _draw(axes: Any, points: list[dict[str, Any]]) -> None:
    """A colour a method, and a marker an interface."""
    methods = list(dict.fromkeys(point["name"] for point in points))
    handles = {}
    for point in points:
        seconds, colour = point.get("warm_s", point["cold_s"]), f"C{methods.index(point['name'])}"
        if "error_percent" in point:
            drawn = axes.scatter(seconds, point["error_percent"], color=colour, marker=_MARKERS[point["interface"]])
        else:
            drawn = axes.axvline(seconds, color=colour, linestyle=":")
        handles.setdefault(point["name"], drawn)
    for interface in dict.fromkeys(point["interface"] for point in points):
        handles[interface] = axes.scatter([], [], facecolor="none", edgecolor="black", marker=_MARKERS[interface])
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    axes.set(xlim=(left / 3, right * 3), ylim=(bottom / 1.5, top * 1.5))
    axes.legend(handles.values(), handles.keys(), fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))
