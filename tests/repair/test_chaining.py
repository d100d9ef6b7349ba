"""What users pass on from one call to the next: datasets, results and paths."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import pyrecon

VALUES = np.random.default_rng(0).random((2, 5, 5, 5))
TRUTH = xr.Dataset({name: (("x", "y", "time"), VALUES[c]) for c, name in enumerate("uv")}, {"y": np.arange(5)})


def test_rrmse_matches_xarray_objects_by_name_and_direction():
    estimate = (1.1 * TRUTH)[["v", "u"]].transpose("time", "y", "x").isel(y=slice(None, None, -1))
    assert pyrecon.rrmse(TRUTH, estimate) == pytest.approx(0.1)
    assert pyrecon.rrmse(TRUTH.u, estimate.u) == pytest.approx(0.1)
    assert pyrecon.rrmse(TRUTH, estimate.where(estimate > 0.5), where=estimate > 0.5) == pytest.approx(0.1)
    assert pyrecon.rrmse(VALUES, 1.1 * TRUTH) == pytest.approx(0.1)


def test_a_path_or_a_result_in_place_of_data_gets_the_way_out():
    for data, advice in (Path("a.nc"), "read"), ("piv/", "read"), (pyrecon.repair(VALUES, "linear"), r"its \.data"):
        with pytest.raises(pyrecon.InputError, match=advice):
            pyrecon.upscale(data, 2)
