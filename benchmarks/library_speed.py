"""Milliseconds per snapshot through libpyrecon, then seconds to fit a basis and to run the command."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import pyrecon
from benchmarks.common import best_time, print_header, print_row, remove_at_random, waves
from tests.native_build import build, cmake_dir, run

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    series = waves((2, 301, 111, 1000))
    pyrecon.fit_basis(series[..., :120], 50).save(folder / "basis")
    pyrecon.fit_basis(series[:, :41, :36, :120], 50).save(folder / "small")
    pyrecon.train(series[..., :40], factor=2, method="linear").save(folder / "linear")
    program = build("benchmarks/native", folder / "build", pyrecon_DIR=cmake_dir(), CMAKE_BUILD_TYPE="Release")
    print_header("plan", "input", "new mask, 1 thread", "2 threads", "same mask, 1 thread", "2 threads")
    print(run(program / "timings", folder / "basis", folder / "linear", folder / "small"))

    print_header("job", "snapshots", "seconds")
    print_row("`fit_basis`, no gaps", 1000, best_time(partial(pyrecon.fit_basis, series), 1))
    basis = pyrecon.load_model(folder / "basis")
    print_row("`basis.repair`", 1000, best_time(partial(basis.repair, remove_at_random(series)), 1))
    for count in 1, 1000:
        np.save(folder / "in.npy", series[..., :count])
        command = [
            sys.executable,
            "-m",
            "pyrecon",
            "repair",
            "in.npy",
            "--model",
            "basis",
            "-o",
            "out.npy",
            "--overwrite",
        ]
        print_row("`pyrecon repair --model`", count, best_time(partial(run, *command, cwd=folder), 2))
