"""Milliseconds per snapshot through libpyrecon, then seconds to fit a basis and to run the command."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pyrecon
from benchmarks.common import best_time, print_header, print_row, remove_at_random, waves
from tests.native_build import build, cmake_dir, run

GRID = (2, 301, 111)
COLUMNS = ("plan", "input", "new mask, 1 thread", "new mask, 2 threads", "same mask, 1 thread", "same mask, 2 threads")


def native_timings() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder, series = Path(name), waves((*GRID, 120))
        pyrecon.fit_basis(series, 50).save(folder / "basis")
        pyrecon.fit_basis(series[:, :41, :36], 50).save(folder / "small")
        pyrecon.train(series[..., :40], factor=2, method="linear").save(folder / "linear")
        program = build("benchmarks/native", folder / "build", pyrecon_DIR=cmake_dir(), CMAKE_BUILD_TYPE="Release")
        table = run(program / "timings", folder / "basis", folder / "linear", folder / "small")
    print_header(*COLUMNS)
    print(table)
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()]
    return [dict(zip(COLUMNS, [*row[:2], *map(float, row[2:])], strict=True)) for row in rows]


def basis_timings(folder: Path) -> None:
    series = waves((*GRID, 1000))
    basis = pyrecon.fit_basis(series[..., :120], 50)
    basis.save(folder / "basis")
    print_header("job", "snapshots", "seconds")
    print_row("`fit_basis`, no gaps", 1000, best_time(partial(pyrecon.fit_basis, series), 1))
    print_row("`basis.repair`", 1000, best_time(partial(basis.repair, remove_at_random(series)), 1))
    command = [sys.executable, "-m", "pyrecon", "repair", "in.npy", "--model", "basis", "-o", "out.npy", "--overwrite"]
    for count in 1, 1000:
        np.save(folder / "in.npy", series[..., :count])
        print_row("`pyrecon repair --model`", count, best_time(partial(run, *command, cwd=folder), 2))


if __name__ == "__main__":
    native_timings()
    with tempfile.TemporaryDirectory() as name:
        basis_timings(Path(name))
