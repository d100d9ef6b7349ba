"""Milliseconds per snapshot through libpyrecon."""

import tempfile
from pathlib import Path

import pyrecon
from benchmarks.common import print_header, waves
from tests.native_build import build, cmake_dir, run

GRID = (2, 301, 111)
COLUMNS = ("plan", "input", "new mask, 1 thread", "new mask, 2 threads", "same mask, 1 thread", "same mask, 2 threads")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, series = Path(name), waves((*GRID, 120))
        pyrecon.fit_basis(series, 50).save(folder / "basis")
        pyrecon.fit_basis(series[:, :41, :36], 50).save(folder / "small")
        pyrecon.train(series[..., :40], factor=2, method="linear").save(folder / "linear")
        program = build("benchmarks/native", folder / "build", pyrecon_DIR=cmake_dir(), CMAKE_BUILD_TYPE="Release")
        table = run(program / "timings", folder / "basis", folder / "linear", folder / "small")
    print_header(*COLUMNS)
    print(table)


if __name__ == "__main__":
    main()
