import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import pyrecon


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def volume():
    """(result, truth) of a 3-D series with a body. The truth has one spike, in v at a gap."""
    rng = np.random.default_rng(0)
    dims = ("time", "z", "y", "x")
    values = 3 + 0.1 * rng.normal(size=(2, 10, 4, 9, 16))
    values[..., :3, :3] = np.nan
    gaps = rng.random(values.shape[1:]) < 0.3
    gaps[7, 2, 5, 6], values[1, 7, 2, 5, 6] = True, 9
    truth = xr.Dataset(
        {name: (dims, part, {"units": "m/s"}) for name, part in zip("uv", values, strict=True)},
        {"x": 0.5 * np.arange(16), "y": 2.0 * np.arange(9)},
    )
    return pyrecon.repair(truth.where(~xr.DataArray(gaps, dims=dims)), "linear"), truth
