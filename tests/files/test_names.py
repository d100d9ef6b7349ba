import numpy as np
import pytest
import xarray as xr

from pyrecon.api.names import axis_letters, choose_variables
from pyrecon.errors import InputError


def array(**sizes):
    return xr.DataArray(np.zeros(tuple(sizes.values())), dims=tuple(sizes))


def fields(names):
    return xr.Dataset(dict.fromkeys(names.split(), array(x=2, y=2)))


@pytest.mark.parametrize(
    ("sizes", "letters"),
    [
        ({"Time": 2, "LAT": 3, "lon": 4}, "tyx"),
        ({"a": 2, "b": 3}, "xt"),
        ({"x": 2, "y": 3}, "xy"),
        ({"a": 2, "b": 3, "d": 4, "e": 1}, "cxyt"),
        ({"time": 2, "a": 3, "b": 4}, "txy"),
        ({"time": 2, "member": 1, "zlev": 1, "lat": 3, "lon": 4}, "t1zyx"),
        ({"height": 1, "depth": 2, "y": 3, "x": 4}, "1zyx"),
    ],
)
def test_axes_by_name(sizes, letters):
    assert axis_letters(array(**sizes)) == letters


def test_axes_by_coordinates():
    coords = {
        "a": xr.date_range("2000", periods=2, calendar="noleap", use_cftime=True),
        "b": ("b", [0, 1], {"units": "degrees_north"}),
        "d": ("d", [0, 1], {"axis": "X"}),
    }
    assert axis_letters(array(a=2, b=2, d=2).assign_coords(coords)) == "tyx"


@pytest.mark.parametrize("sizes", [{"x": 2, "lon": 2}, dict.fromkeys("abdefg", 2)])
def test_undecidable_axes(sizes):
    with pytest.raises(InputError, match="--axes"):
        axis_letters(array(**sizes))


@pytest.mark.parametrize(
    ("held", "chosen"),
    [
        ("p v u w u_std v_std u_filled", "u v w"),
        ("VX VY VZ flag", "VX VY VZ"),
        ("taux tauy u10 v10", "u10 v10"),
        ("eastward_wind northward_wind t2m", "eastward_wind northward_wind"),
        ("sst sst_filled solid land_mask lat_bnds", "sst"),
    ],
)
def test_variables_by_name(held, chosen):
    assert choose_variables(fields(held)) == chosen.split()


def test_named_and_ambiguous_variables():
    assert choose_variables(fields("sst ice"), ["SST"]) == ["sst"]
    with pytest.raises(InputError, match=r"sst, ice.*--var"):
        choose_variables(fields("sst ice"))
    with pytest.raises(InputError, match="no variable 'u'"):
        choose_variables(fields("sst"), ["u"])


def test_quality_levels_and_ancillary_variables_are_no_candidates():
    grid = (("lat", "lon"), np.ones((2, 2)))
    product = xr.Dataset({"sst": (*grid, {"ancillary_variables": "bias n"})})
    assert choose_variables(product.assign(bias=grid, n=grid, quality_level=grid, landmask=grid)) == ["sst"]
