import json

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

from pyrecon.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder. With --json, return the summary."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "1")

    def command(line, succeeds=True):
        outcome = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert (outcome.exit_code == 0) == succeeds, outcome.output
        return json.loads(outcome.stdout) if "--json" in line else outcome

    return command


@pytest.fixture
def wave(tmp_path):
    """A travelling wave as (time, y, x), in truth.nc, and with 30% removed in gappy.nc."""
    t, y, x = np.meshgrid(np.arange(12.0), np.arange(9.0), np.arange(13.0), indexing="ij")
    dims = ("time", "y", "x")
    truth = xr.Dataset(
        {
            "u": (dims, 2 + np.sin(0.4 * x - 0.5 * t) * np.cos(0.3 * y), {"units": "m/s"}),
            "v": (dims, np.cos(0.4 * x - 0.5 * t) * np.sin(0.3 * y + 1), {"units": "m/s"}),
        },
        {"time": t[:, 0, 0], "y": y[0, :, 0], "x": x[0, 0]},
    )
    gappy = truth.where(xr.DataArray(np.random.default_rng(0).random(t.shape) > 0.3, dims=dims))
    truth.to_netcdf(tmp_path / "truth.nc")
    gappy.to_netcdf(tmp_path / "gappy.nc")
    return truth, gappy
