"""Every feature beside its peers: time, peak memory and error, as a table, results.json and results.png."""

import argparse
import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pyrecon
from benchmarks import common
from benchmarks.suite.cases import CASES, Case
from benchmarks.suite.contenders import CONTENDERS, INTERFACES
from benchmarks.suite.measurement import Setting, measure
from benchmarks.suite.tasks import TASKS

COLUMNS = {
    "task": "task",
    "name": "method",
    "interface": "through",
    "threads": "threads",
    "cold_s": "cold, s",
    "warm_s": "warm, s",
    "cold_peak_mb": "cold peak, MB",
    "warm_peak_mb": "warm peak, MB",
    "error_percent": "error, %",
    "note": "",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("cases", nargs="*", default=["small"], help="small, paper, odd, a shape such as 2x56x62x300, or your own data")
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    add("--only", nargs="+", metavar="NAME", default=[""], help="methods whose name starts so")
    add("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    add("--dtypes", nargs="+", choices=["float32", "float64"], default=["float32", "float64"])
    add("--threads", nargs="+", type=int, choices=range(1, cores + 1), default=[2, 1][-cores:], metavar="N")
    add("--factor", type=int, default=2, help="of upscaling")
    add("--var", type=lambda names: names.split(","), help="the variables to take from your data")
    add("--axes", help="the axes of your data, in the file's order")
    add("--limit", type=float, default=600, metavar="SECONDS", help="after which a run is stopped")
    add("--once", type=float, default=30, metavar="SECONDS", help="of a cold run, above which no warm one follows")
    add("--output", type=Path, default=Path("benchmark-results"), help="a folder")
    arguments = parser.parse_args()
    arguments.contenders = [
        number
        for number, contender in enumerate(CONTENDERS)
        if contender.name.startswith(tuple(arguments.only))
        and contender.interface in arguments.through
        and contender.task in arguments.tasks
    ]
    if not arguments.contenders:
        parser.error("no method fits --tasks, --only and --through")
    return arguments


def cases(arguments: argparse.Namespace) -> Iterator[Case]:
    for name in arguments.cases:
        source = common.parse_shape(name) if re.fullmatch(r"\d+(x\d+){2,4}", name) else name
        for case, dtype in product(CASES.get(name, [Case(source)]), arguments.dtypes):
            yield replace(case, dtype=dtype, factor=arguments.factor, variables=arguments.var, axes=arguments.axes)


def run_case(case: Case, arguments: argparse.Namespace, builds: Path) -> Iterator[dict[str, Any]]:
    truth = case.truth()
    facts = {"case": str(case), "shape": truth.shape, "dtype": case.dtype, "mb": truth.nbytes / 1e6}
    print(f"\n{case}: {facts['mb']:.4g} MB\n")
    common.print_header(*COLUMNS.values())
    for task in dict.fromkeys(CONTENDERS[number].task for number in arguments.contenders):
        with tempfile.TemporaryDirectory() as folder:
            scorer = TASKS[task](truth, case).hand_out(Path(folder), case.order)
            for number, threads in product(arguments.contenders, arguments.threads):
                if (contender := CONTENDERS[number]).task == task:
                    labels = {"task": task, "name": contender.name, "interface": contender.interface}
                    setting = Setting(
                        Path(folder), builds, case.factor, scorer, threads, arguments.limit, arguments.once
                    )
                    yield {**facts, **labels, "threads": threads, **measure(number, setting)}


def main() -> None:
    arguments, records = parse_arguments(), []
    arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as builds:
        for case in cases(arguments):
            for record in run_case(case, arguments, Path(builds)):
                common.print_row(*(record.get(key, "") for key in COLUMNS))
                records.append(record)
                (arguments.output / "results.json").write_text(json.dumps(records, indent=1))

    from benchmarks.suite.plot import plot

    plot(records, arguments.output / "results.png")


if __name__ == "__main__":
    try:
        main()
    except pyrecon.InputError as error:
        raise SystemExit(f"Error: {error}") from None
