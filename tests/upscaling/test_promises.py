"""What holds for every method and every kind of input."""

import numpy as np
import pytest
import xarray as xr
from upscaling_flows import cell_means, eddies, every, miss

import pyrecon

METHODS = ["auto", "linear", "cubic"]
TRUTH = eddies((33, 25), 12)


def disc(shape, centre=(15, 12), radius=6.5):
    return np.hypot(*(np.indices(shape) - np.reshape(centre, (2, 1, 1)))) < radius


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_measured_values_stay_bit_for_bit(method, dtype):
    coarse = (every(TRUTH, 2) + 300).astype(dtype)
    coarse.flags.writeable = False
    result = pyrecon.upscale(coarse, (3, 2), method, time_factor=2)
    assert (result.data.shape, result.data.dtype) == ((2, 49, 25, 23), dtype)
    assert np.array_equal(result.data[:, ::3, ::2, ::2], coarse)
    assert result.filled.sum() == result.data.size - coarse.size == result.summary()["filled"]
    assert np.isfinite(result.std).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("moving", [False, True])
def test_nothing_bleeds_from_the_solid(method, moving):
    solid = np.stack([disc((33, 25), (10 + t * moving, 12)) for t in range(12)], axis=-1)
    mask = solid if moving else solid[..., 0]
    first, second = (
        pyrecon.upscale(every(np.where(solid, fill, TRUTH), 2), 2, method, solid=mask) for fill in (np.nan, 1e6)
    )
    assert np.array_equal(np.isnan(first.data[0]), solid)
    assert np.array_equal(first.data[:, ~solid], second.data[:, ~solid])
    assert (every(second.data, 2)[:, solid[::2, ::2]] == 1e6).all()
    assert miss(first, TRUTH) < 0.12 * TRUTH.std()


def test_fluid_that_the_coarse_grid_misses_gets_nearby_values():
    solid = disc((33, 25), radius=9)
    solid[15] = False
    result = pyrecon.upscale(every(TRUTH, 2) + 50, 2, solid=solid)
    assert np.abs(result.data[:, 15] - 50).max() < 5


@pytest.mark.parametrize("method", METHODS)
def test_gaps_are_filled_and_a_body_is_inferred(method):
    body, coarse = disc((33, 25)), every(TRUTH, 2).copy()
    gaps = np.random.default_rng(0).random(coarse.shape) < 0.1
    coarse[gaps | body[::2, ::2, None]] = np.nan
    result = pyrecon.upscale(np.ma.masked_invalid(coarse), 2, method)
    assert np.array_equal(result.data.mask, result.solid)
    assert (result.solid[0, ..., 0] != body).sum() < 0.25 * body.sum()
    assert np.array_equal(every(result.filled, 2), gaps & ~body[::2, ::2, None])
    assert miss(result, TRUTH) < 0.15 * TRUTH.std()


@pytest.mark.parametrize("method", METHODS)
def test_bounds_hold_and_cells_keep_their_means(method):
    fine = (TRUTH[:, :32, :24] * 3).clip(0.1, 0.7)
    coarse = cell_means(fine, 4)
    for bounds in (None, (0.1, 0.7)):
        result = pyrecon.upscale(coarse, 4, method, centering="cell", bounds=bounds).data
        assert np.allclose(cell_means(result, 4), coarse)
        assert (result.min() >= 0.1 and result.max() <= 0.7) == bool(bounds)
    nodes = pyrecon.upscale(every(fine, 4).astype("f4"), 4, method, bounds=[(0.2, None), (None, 0.3)])
    assert float(nodes.data[0][nodes.filled[0]].min()) >= 0.2
    assert float(nodes.data[1][nodes.filled[1]].max()) <= 0.3
    assert np.array_equal(every(nodes.data, 4), every(fine, 4).astype("f4"))


def test_cells_keep_the_mean_of_their_fluid():
    solid, coarse = disc((32, 24)), cell_means(TRUTH[:, :32, :24], 4)
    result = pyrecon.upscale(coarse, 4, "cubic", centering="cell", solid=solid).data
    assert np.allclose(cell_means(np.nan_to_num(result), 4), coarse * cell_means(~solid[None, ..., None], 4))


def test_axis_orders_and_flat_axes_change_nothing():
    coarse = every(TRUTH, 2)
    expected = pyrecon.upscale(coarse, (2, 3)).data
    assert np.array_equal(pyrecon.upscale(coarse.T, (3, 2), axes="tyxc").data, expected.T)
    assert np.array_equal(pyrecon.upscale(coarse, shape=expected.shape).data, expected)
    assert np.array_equal(pyrecon.upscale(coarse[:, :, None], (2, 5, 3)).data[:, :, 0], expected)


def test_a_periodic_field_has_no_seam():
    coarse = every(TRUTH, 2)[:, :16]
    result, rolled = (pyrecon.upscale(data, 2, periodic="x").data for data in (coarse, np.roll(coarse, 5, axis=1)))
    assert np.std(np.roll(result, 10, axis=1) - rolled) < 0.02 * coarse.std()


def test_xarray_comes_back_with_refined_coordinates():
    dims, coarse = ("time", "lat", "lon"), every(TRUTH, 8)[..., :3].T
    coords = {
        "time": np.arange("2020-01-01", "2020-01-04", dtype="M8[D]"),
        "lat": ("lat", [30, 20, 10, 0], {"units": "degrees_north"}),
        "lon": ("lon", [340.0, 350, 0, 10, 20], {"units": "degrees_east"}),
    }
    variables = {name: (dims, coarse[..., c], {"units": "m/s"}) for c, name in enumerate("uv")}
    data = xr.Dataset({**variables, "depth": (dims[1:], np.ones((4, 5))), "crs": 0}, coords, {"title": "sea"})
    fine = pyrecon.upscale(data, {"lon": 2}, time_factor=2).data
    assert fine.lon.values.tolist() == [340, 345, 350, 355, 0, 5, 10, 15, 20]
    assert fine.time.values[1] == np.datetime64("2020-01-01T12")
    assert (list(fine), fine.u.attrs, fine.attrs) == (["crs", "u", "v"], {"units": "m/s"}, {"title": "sea"})
    xr.testing.assert_equal(fine.v.sel(lon=data.lon, time=data.time), data.v)
    assert pyrecon.upscale(data.u, 2).std.sizes == {"time": 3, "lat": 7, "lon": 9}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give a factor"),
        ({"factor": 2.5}, "whole number"),
        ({"factor": (2, 2, 2)}, "3 entries"),
        ({"factor": {"t": 2}}, "time_factor"),
        ({"factor": 2, "shape": (40, 40)}, "give one"),
        ({"shape": (10, 40)}, "shrink"),
        ({"factor": 100_000}, r"\d GB of memory"),
        ({"factor": 2, "bounds": (1, 0)}, "low, high"),
        ({"factor": 2, "bounds": 0}, "low, high"),
        ({"factor": 2, "rank": 3}, "takes no rank"),
        ({"shape": (40, 40), "method": "svd"}, "whole factor"),
        ({"factor": 2, "solid": np.zeros((5, 5), bool)}, r"\(65, 49\)"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(pyrecon.InputError, match=cause):
        pyrecon.upscale(TRUTH, **options)


def test_a_result_too_large_for_the_disk_is_refused(tmp_path, monkeypatch):
    import psutil

    usage = psutil.disk_usage(str(tmp_path))._replace(free=1000)
    monkeypatch.setattr(psutil, "disk_usage", lambda path: usage)
    with pytest.raises(pyrecon.InputError, match="disk space"):
        pyrecon.upscale(TRUTH, 2, output_folder=tmp_path)


def test_float32_coordinates_far_from_zero_stay_distinct():
    coords = {"x": 5e6 + np.arange(33, dtype="f4"), "y": np.arange(25, dtype="f4")}
    fine = pyrecon.upscale(xr.DataArray(TRUTH[0], coords, ("x", "y", "time")), 4, "linear").data
    assert (np.diff(fine.x) == 0.25).all()
    assert fine.y.dtype == "f4"


@pytest.mark.parametrize("shape", [(11, 9), (5, 6, 7)])
@pytest.mark.parametrize("options", [{}, {"centering": "cell"}, {"periodic": "xy"}])
def test_a_single_snapshot_is_upscaled_as_in_a_series(shape, options):
    coarse = np.random.default_rng(0).random((2, *shape, 3))
    for method in ("linear", "cubic"):
        one, whole = (pyrecon.upscale(data, 3, method, **options).data for data in (coarse[..., :1], coarse))
        np.testing.assert_allclose(one, whole[..., :1], atol=1e-13)


def test_cells_keep_their_means_beside_a_moving_body():
    rng = np.random.default_rng(0)
    coarse, solid = rng.random((8, 6, 70)), rng.random((24, 18, 70)) < 0.3
    fine = pyrecon.upscale(coarse, 3, "cubic", centering="cell", solid=solid, bounds=(0, 1)).data
    assert np.allclose(cell_means(np.nan_to_num(fine)[None], 3), coarse * cell_means(~solid[None], 3))
    assert np.nanmin(fine) >= 0 and np.nanmax(fine) <= 1
