"""The benchmark suite, on a user's file. Times are not looked at."""

import json
import sys

import numpy as np
import pytest
from flows import turbulence
from native_build import ROOT, run

from benchmarks.commands import run_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the suite runs on Linux only")


def test_python_the_command_and_cpp_get_the_same_exercise(tmp_path):
    np.save(tmp_path / "mine.npy", np.moveaxis(turbulence(), -1, 0))
    options = "--axes tcxy --tasks repair --only linear --dtypes float64 --threads 1"
    run(sys.executable, "-m", "benchmarks", tmp_path / "mine.npy", *options.split(), "--output", tmp_path, cwd=ROOT)
    records = json.loads((tmp_path / "results.json").read_text())
    assert [record["interface"] for record in records] == ["Python", "command", "C++"]
    for record in records:
        assert record["shape"] == list(turbulence().shape)
        assert 0 < record["error_percent"] == pytest.approx(records[0]["error_percent"], rel=1e-3)
        assert {"cold_s", "warm_s", "cold_peak_mb", "warm_peak_mb"} <= record.keys()
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


def test_a_programs_peak_memory_is_its_own():
    ballast = np.ones(200_000_000, np.uint8)
    assert 50e6 < run_program(sys.executable, "-S", "-c", "b'x' * 50_000_000").peak_bytes < ballast.nbytes / 2
