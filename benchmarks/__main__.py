"""Every feature beside its peers: time, peak memory and error, as a table, results.json and results.png."""

import argparse
import json
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks import common
from benchmarks.contenders import CONTENDERS
from benchmarks.library_speed import native_timings
from benchmarks.measurement import Case, measure

SMALL = Case((2, 41, 36, 128))
CASES = {
    "small": [SMALL],
    "paper": [Case(shape) for shape in common.PAPER_SHAPES],
    "odd": [
        Case((2, 53, 47, 101)),
        Case((1, 11, 7, 20011)),
        Case((2, 307, 293, 3)),
        Case((2, 1009, 3, 97)),
        replace(SMALL, order="F"),
        replace(SMALL, gaps=0.01),
        replace(SMALL, gaps=0.9),
    ],
}
TASKS = ["repair", "upscale", "learn", "decompose", "c++"]
INTERFACES = ["Python", "command", "peer"]
FIGURES = ("cold_s", "warm_s", "peak_mb", "error_percent")


def describe(case: Case) -> str:
    source = "×".join(map(str, case.source)) if isinstance(case.source, tuple) else case.source
    order = ", Fortran order" * (case.order == "F")
    return f"{source}, {case.gaps:.0%} gaps{order}, {case.dtype}, {case.threads} thread{'s' * (case.threads > 1)}"


def plot(records: list[dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    panels: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        if "error_percent" in record and "warm_s" in record:
            panels.setdefault(f"{record['task']}: {record['case']}", []).append(record)
    columns = min(len(panels), 3) or 1
    rows = -(-len(panels) // columns) or 1
    figure = Figure((6 * columns, 4.2 * rows), layout="constrained")
    for number, (title, points) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, xscale="log", yscale="log")
        axes.set(xlabel="seconds, warm", ylabel="error, % of the fluctuations", xmargin=0.2, ymargin=0.1)
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.set_title(title, fontsize=9)
        for point in points:
            place = point["warm_s"], point["error_percent"]
            colour, marker = {"Python": ("C0", "o"), "command": ("C0", "s"), "peer": ("C1", "^")}[point["interface"]]
            axes.scatter(*place, color=colour, marker=marker)
            label = point["name"] + " (command)" * (point["interface"] == "command")
            axes.annotate(
                label, place, (3, 3 if point["interface"] == "Python" else -10), textcoords="offset points", fontsize=8
            )
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=["small"], help="small, paper, odd, a shape such as 2x56x62x300, or a file"
    )
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--only", nargs="+", metavar="NAME", default=[""], help="methods whose name starts so")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--dtypes", nargs="+", choices=["float32", "float64"], default=["float32", "float64"])
    parser.add_argument("--threads", nargs="+", type=int, default=[2, 1])
    parser.add_argument("--limit", type=float, default=600, help="seconds after which a run is stopped")
    parser.add_argument("--output", type=Path, default=Path("benchmark-results"), help="a folder")
    arguments = parser.parse_args()
    cases = []
    for name in arguments.cases:
        if name not in CASES and not Path(name).exists() and not name.replace("x", "").isdigit():
            parser.error(f"{name} is no set of cases, shape or file")
        cases += CASES.get(name) or [Case(name if Path(name).exists() else common.parse_shape(name))]
    arguments.output.mkdir(parents=True, exist_ok=True)

    records = []
    for given, dtype, threads in product(cases, arguments.dtypes, arguments.threads):
        case = replace(given, dtype=dtype, threads=threads)
        print(f"\n{describe(case)}\n")
        common.print_header("task", "method", "through", "cold, s", "warm, s", "peak, MB", "error, %", "")
        for number, contender in enumerate(CONTENDERS):
            labels = {"task": contender.task, "name": contender.name, "interface": contender.interface}
            chosen = contender.name.startswith(tuple(arguments.only)) and contender.interface in arguments.through
            if contender.task in arguments.tasks and chosen:
                found = measure(case, number, arguments.limit)
                common.print_row(*labels.values(), *(found.get(name, "") for name in (*FIGURES, "problem")))
                records.append({"case": describe(case), **asdict(case), **labels, **found})
    if "c++" in arguments.tasks:
        print()
        records += [{"task": "c++", **row} for row in native_timings()]
    (arguments.output / "results.json").write_text(json.dumps(records, indent=1))
    plot(records, arguments.output / "results.png")


if __name__ == "__main__":
    main()
