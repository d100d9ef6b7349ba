import json

import numpy as np
import pytest
import xarray as xr
from flows import SHAPE, damaged, gaps, turbulence

import pyrecon

OPTIONS = {"auto": {}, "kriging": {}, "linear": {}, "svd": {"rank": 4}, "hosvd": {"rank": 4}}
every_method = pytest.mark.parametrize("method", OPTIONS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def repair(data, method, **options):
    return pyrecon.repair(data, method, **OPTIONS[method], **options)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.full((4, 5), np.nan), {}, "nothing is measured"),
        (np.array([[1, np.inf], [np.nan, 2]]), {}, "infinite"),
        (np.array([[1, np.inf, -np.inf]]), {}, "infinite"),
        (np.ones((4, 5), complex), {}, "complex"),
        (np.array([["1", "2"]]), {}, "text"),
        (np.ones((4, 0, 5)), {}, "empty axis"),
        (np.ones(4), {}, "2 to 5 axes"),
        (np.ones((4, 5)), {"method": "svd", "rank": 0}, "at least 1"),
        (np.ones((4, 5)), {"rank": 3}, "takes no rank"),
        (np.ones((4, 5)), {"method": "magic"}, "choose among"),
        (np.ones((4, 5, 6)), {"solid": np.ones((5, 4), bool)}, r"needs \(4, 5\)"),
        (np.ones((4, 5, 6)), {"axes": "xy"}, "names 2 axes"),
        (np.ones((4, 5)), {"coords": {"t": [0, 1, 1, 2, 3]}}, "rise or fall"),
        (np.ones((4, 5)), {"holdout": 1.5}, "share"),
        (np.ones((4, 5)), {"holdout": np.zeros((4, 5), bool)}, "mark some"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, cause):
    with pytest.raises(pyrecon.InputError, match=cause):
        pyrecon.repair(data, **options)


@every_method
def test_measured_values_stay_bit_for_bit_and_the_run_repeats(method):
    gappy = damaged(turbulence())
    gappy.flags.writeable = False
    result = repair(gappy, method)
    assert result.data.dtype == result.std.dtype == result.denoised.dtype == np.float32
    assert np.array_equal(result.filled, gaps())
    assert np.array_equal(result.data[~gaps()], gappy[~gaps()])
    assert np.array_equal(result.data, repair(gappy, method).data)
    assert np.array_equal(result.std > 0, gaps())
    assert json.loads(json.dumps(result.summary()))["filled"] == gaps().sum()


@pytest.mark.parametrize("method", ["auto", "svd"])
def test_storage_does_not_change_the_result(method, tmp_path):
    whole = np.round(1000 * turbulence())
    gappy = damaged(whole)
    np.save(tmp_path / "series.npy", gappy)
    expected = repair(gappy, method).data
    masked = np.ma.array(whole.astype(np.int16), mask=gaps())
    for stored in (
        np.asfortranarray(gappy),
        np.load(tmp_path / "series.npy", mmap_mode="r"),
        masked,
        gappy.astype(">f4"),
    ):
        assert np.array_equal(repair(stored, method).data, expected)
    assert np.array_equal(repair(gappy.transpose(3, 2, 0, 1), method, axes="tycx").data, expected.transpose(3, 2, 0, 1))


def test_xarray_comes_back_with_its_labels():
    gappy = damaged(turbulence())
    fields = {name: (("time", "y", "x"), part.T, {"units": "m/s"}) for name, part in zip("uv", gappy, strict=True)}
    dataset = xr.Dataset(fields, {"x": np.arange(24) * 0.1, "y": np.arange(20) * 0.1}, {"title": "wake"})
    result = pyrecon.repair(dataset, "linear")
    assert (result.data.attrs, result.data.v.attrs) == ({"title": "wake"}, {"units": "m/s"})
    assert result.filled.u.dims == result.std.u.dims == ("time", "y", "x")
    assert np.isfinite(result.data.v).all()
    assert dataset.u.isnull().any()


@every_method
def test_constant_fields_and_complete_series(method):
    constant = np.full(SHAPE, 7.5, np.float32)
    result = repair(damaged(constant), method)
    np.testing.assert_allclose([result.data, result.denoised], 7.5, rtol=1e-5)
    assert result.expected_error.max() < 1e-4
    complete = repair(turbulence(), method)
    assert np.array_equal(complete.data, turbulence())
    assert not complete.std.any()
    assert not complete.expected_error.any()


@every_method
def test_components_may_have_different_gaps(method):
    truth = turbulence()
    gappy = np.where(np.random.default_rng(0).random(SHAPE) < [[[[0.4]]], [[[0.0]]]], np.nan, truth)
    gappy[1, ..., 9] = np.nan
    assert np.abs(repair(gappy, method).data - truth).mean() < 0.15


@every_method
@pytest.mark.parametrize("moving", [False, True])
def test_solids_pass_through_and_have_no_influence(method, moving):
    solid = np.zeros(SHAPE[1:], bool)
    for t in range(SHAPE[-1]):
        solid[8 + moving * t // 8 : 13 + moving * t // 8, 6:11, t] = True
    gappy = damaged(turbulence())
    plain, wild = (
        repair(np.where(solid, inside, gappy), method, solid=solid if moving else solid[..., 0])
        for inside in (np.nan, 1e9)
    )
    assert np.array_equal(plain.data[:, ~solid], wild.data[:, ~solid])
    assert np.array_equal(plain.std, wild.std, equal_nan=True)
    assert np.isnan(plain.data[:, solid]).all()
    assert (wild.data[:, solid] == np.float32(1e9)).all()
    assert np.abs(wild.denoised[:, ~solid]).max() < 10


def test_bodies_are_inferred_and_dead_sensors_filled():
    gappy = turbulence()
    gappy[:, 8:13, 6:11] = gappy[:, 2, 3] = np.nan
    result = pyrecon.repair(gappy)
    assert result.solid[:, 8:13, 6:11].all()
    assert result.filled.sum() == 2 * SHAPE[-1]
    assert "25 solid points, inferred" in str(result)
    assert not pyrecon.repair(gappy[..., :9], "linear").solid.any()
    assert not pyrecon.repair(gappy, "linear", solid=False).solid.any()


@pytest.mark.parametrize("seed", range(12))
def test_any_small_shape_is_filled(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 9, 26], rng.integers(2, 6), p=[0.15, 0.15, 0.2, 0.2, 0.15, 0.15]))
    gappy = np.where(rng.random(shape) < rng.uniform(0.05, 0.9), np.nan, rng.standard_normal(shape))
    gappy.reshape(len(gappy), -1)[:, 0] = 1
    result = pyrecon.repair(gappy, solid=False, outliers=bool(seed % 2))
    assert np.abs([result.data, result.denoised]).max() < 10
    assert result.std.shape == shape


def test_a_labelled_mask_goes_by_its_coordinates():
    lon = xr.Variable("lon", np.arange(0.0, 360, 30), {"units": "degrees_east"})
    values = np.random.default_rng(0).random((4, 6, 12))
    data = xr.DataArray(values, {"lat": np.arange(6.0), "lon": lon}, ("time", "lat", "lon"))
    land = (data.lat < 2) & (data.lon < 100)
    stored = land.assign_coords(lon=(land.lon + 180) % 360 - 180).sortby("lon").sortby("lat", ascending=False)
    xr.testing.assert_equal(pyrecon.repair(data, "linear", solid=stored).solid.isel(time=0), land)


def test_an_inverted_mask_is_refused():
    data, sea = np.random.default_rng(0).random((30, 30, 4)), np.ones((30, 30), bool)
    sea[:12] = False
    data[~sea] = np.nan
    data[11, 3, 0] = 0.5
    with pytest.raises(pyrecon.InputError, match="invert it"):
        pyrecon.repair(data, "linear", solid=sea)
