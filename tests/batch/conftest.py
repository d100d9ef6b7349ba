import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
from click.testing import CliRunner
from upscaling_flows import eddies

import pyrecon
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.planning import Planner
from pyrecon.cli.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(pyrecon.__file__).parents[1]))
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "jax"))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@pytest.fixture
def run():
    def command(line, status=0):
        outcome = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return command


@pytest.fixture
def start():
    """Start a module as a process group of its own, which is killed after the test."""
    started = []

    def module(line, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(psutil.Popen([sys.executable, "-m", *line.split()], start_new_session=True, **options))
        return started[-1]

    yield module
    for process in started:
        if process.poll() is None:
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.communicate()


@pytest.fixture
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.002)
        return found

    return wait


@pytest.fixture
def save_gappy():
    """Save noise with 30% gaps, and return it."""

    def save(name, shape=(2, 12, 10, 8), seed=0):
        rng = np.random.default_rng(seed)
        field = np.where(rng.random(shape[1:]) < 0.3, np.nan, rng.random(shape, np.float32))
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.save(name, field) if name.endswith(".npy") else pyrecon.write(name, field, overwrite=True)
        return field

    return save


@pytest.fixture(scope="session")
def long_flow():
    """The truth, and the same with a body, 30% gaps, a patch that is lost for long and a run of missing snapshots."""
    u, v = eddies((21, 17), 150, drift=0.4, count=200).astype(np.float32).transpose(0, 3, 2, 1)
    dims = ("time", "y", "x")
    coords = {"time": xr.date_range("2020-01-01", periods=150, freq="h"), "y": np.arange(17.0), "x": np.arange(21.0)}
    truth = xr.Dataset({"u": (dims, u + 3, {"units": "m/s"}), "v": (dims, v), "gate": ("time", np.arange(150))}, coords)
    lost = np.random.default_rng(0).random(u.shape) < 0.3
    lost[:, 2:7, 3:8] = lost[:90, 10:15, 12:17] = lost[100:140] = True
    return truth, truth.assign({name: truth[name].where(~lost) for name in "uv"})


@pytest.fixture
def memory_for():
    """The limit in bytes under which a run's chunks have at most this many snapshots, and points along each side."""

    def limit(snapshots, data, operation=pyrecon.repair, members=0, side=np.inf, **options):
        planner = Planner(Outline(operation, data, options), members)
        fitting = (t for t in planner.tilings() if t.widths[-1] <= snapshots and max(t.widths[:-1]) <= side)
        return planner.memory_needed(next(fitting))

    return limit
