import numpy as np
import pytest
import xarray as xr
from scipy import ndimage
from upscaling_flows import cell_means, eddies, every, miss, wake

import pyrecon

WAKE = wake()


def against_cubic(model, coarse, truth, **options):
    return miss(model.upscale(coarse), truth) / miss(pyrecon.upscale(coarse, method="cubic", **options), truth)


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_it_learns_what_the_coarse_grid_cannot_show(method):
    model, coarse = pyrecon.train(WAKE[..., :50], 4, method), every(WAKE[..., 50:], 4)
    assert against_cubic(model, coarse, WAKE[..., 50:], factor=4) < 0.02
    assert model.test_error < 0.02 * model.cubic_error
    whole = model.upscale(coarse).data
    assert np.array_equal(every(whole, 4), coarse)
    assert np.allclose(model.upscale(coarse[..., :1]).data, whole[..., :1])


@pytest.mark.parametrize("shape", [(41, 33), (17, 17, 13)])
def test_shared_filters_learn_from_few_snapshots(shape):
    truth = eddies(shape, 10, size=3)
    model = pyrecon.train(truth[..., :6], 2)
    assert against_cubic(model, every(truth[..., 6:], 2), truth[..., 6:], factor=2) < 0.85


def test_neighbouring_snapshots_help_only_at_the_trained_step():
    truth = eddies((41, 25), 100, drift=1.7, size=5)[1:]
    auto, linear = (pyrecon.train(truth[..., :60], 4, method) for method in ("auto", "linear"))
    later, thinned = truth[..., 60:], truth[..., 60::4]
    assert miss(auto.upscale(every(later, 4)), later) < 0.9 * miss(linear.upscale(every(later, 4)), later)
    assert np.allclose(auto.upscale(every(thinned, 4)).data, linear.upscale(every(thinned, 4)).data)


def test_it_learns_new_snapshots():
    truth = wake(times=163)
    model = pyrecon.train(truth[..., :100], 2, time_factor=3)
    later = truth[..., 102:]
    assert against_cubic(model, every(later, 2)[..., ::3], later, factor=2, time_factor=3) < 0.3


def test_cells_keep_their_means():
    truth = WAKE[:, :24, :16]
    model, coarse = pyrecon.train(truth[..., :50], 4, centering="cell"), cell_means(truth[..., 50:], 4)
    assert np.allclose(cell_means(model.upscale(coarse).data, 4), coarse)
    assert against_cubic(model, coarse, truth[..., 50:], factor=4, centering="cell") < 0.05


@pytest.mark.parametrize("shape", [(7, 5), (10, 8)])
def test_own_pairs_may_be_blurred_and_have_gaps(shape):
    rng, blurred = np.random.default_rng(0), ndimage.gaussian_filter(WAKE, (0, 1, 1, 0))
    coarse = ndimage.zoom(blurred, (1, shape[0] / 25, shape[1] / 17, 1), order=1)
    fine, gappy = (np.where(rng.random(a.shape) < share, np.nan, a) for a, share in ((WAKE, 0.2), (coarse, 0.01)))
    model = pyrecon.train(fine[..., :50], coarse=gappy[..., :50])
    assert against_cubic(model, coarse[..., 50:], WAKE[..., 50:], shape=(25, 17)) < 0.4
    assert model.upscale(coarse).filled.all()


def test_the_solid_is_kept_and_has_no_say():
    solid = np.zeros((25, 17), bool)
    solid[6:13, 5:10] = True
    results = []
    for fill in (np.nan, 1e6):
        truth = np.where(solid[..., None], fill, WAKE)
        results.append(pyrecon.train(truth, 2, solid=None if fill != fill else solid).upscale(every(truth, 2)).data)
    assert np.array_equal(np.isnan(results[0][0, ..., 0]), solid)
    assert np.array_equal(results[0][:, ~solid], results[1][:, ~solid])


def test_the_reported_errors_are_those_of_unseen_snapshots():
    truth = eddies((33, 25), 70, size=3) * 1e3 + 5e4
    model, later = pyrecon.train(truth[..., :40].astype("f4"), 4), truth[..., 40:]
    coarse, fine = model.test_pair()
    assert np.array_equal(fine, truth[..., 32:40].astype("f4"))
    assert model.cubic_rrmse == pytest.approx(pyrecon.rrmse(fine, pyrecon.upscale(coarse, 4, "cubic").data), rel=1e-3)
    assert model.test_rrmse == pytest.approx(pyrecon.rrmse(fine, model.test_result().data), rel=1e-3)
    result = model.upscale(every(later, 4))
    assert model.test_rrmse == pytest.approx(pyrecon.rrmse(later, result.data), rel=0.15)
    assert np.sqrt(np.mean(result.std**2)) == pytest.approx(miss(result, later), rel=0.15)


def test_labelled_data_goes_by_its_names_and_positions():
    coords = {"x": np.geomspace(1, 9, 25), "y": np.arange(17.0)}
    fine = xr.Dataset({name: (("x", "y", "time"), WAKE[c]) for c, name in enumerate("ab")}, coords)
    model, coarse = pyrecon.train(fine, 4, variables=["a", "b"]), fine.isel(x=slice(0, None, 4), y=slice(0, None, 4))
    result = model.upscale(coarse[["b", "a"]].transpose("time", "y", "x")).data
    xr.testing.assert_allclose(result.transpose("x", "y", "time"), fine, atol=0.01)
    with pytest.raises(pyrecon.InputError, match="fitted at other y"):
        model.upscale(coarse.isel(y=slice(None, None, -1)))


def test_points_that_the_factor_does_not_fit_are_cut():
    model = pyrecon.train(WAKE[:, :24], 4)
    assert "fits 21×17 of 24×17" in str(model)
    assert model.upscale(every(WAKE[:, :24], 4)).data.shape[1:3] == (21, 17)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (WAKE[..., :4], {"factor": 2}, "4 snapshots are too few"),
        (WAKE, {}, "nothing to learn"),
        (WAKE, {"factor": 20}, "does not fit"),
        (WAKE, {"factor": 2, "periodic": "x"}, "periodic"),
        (WAKE, {"factor": 2, "test": 0.9}, "leave some"),
        (WAKE, {"factor": 2, "width": 3}, "takes no width"),
        (WAKE, {"time_factor": 2, "method": "linear"}, "single snapshots"),
        (WAKE, {"coarse": every(WAKE, 2)[..., :50]}, "same snapshots"),
        (every(WAKE, 2), {"coarse": WAKE}, "finer series first"),
        (WAKE, {"factor": 2, "method": "twin_decoder", "activation": "step"}, "unknown activation"),
    ],
)
def test_bad_input_is_refused(data, options, cause):
    with pytest.raises(pyrecon.InputError, match=cause):
        pyrecon.train(data, **options)


def test_axes_in_different_units_keep_their_coordinates():
    coords = {
        "lon": ("lon", np.linspace(10, 13, 25), {"units": "degrees_east"}),
        "depth": ("depth", np.linspace(5, 85, 17), {"units": "m"}),
    }
    fine = xr.DataArray(WAKE[0], coords, ("lon", "depth", "time"))
    model, coarse = pyrecon.train(fine, 4), fine.thin(lon=4, depth=4)
    for result in model.upscale(coarse), pyrecon.upscale(coarse, 4, "cubic"):
        xr.testing.assert_allclose(result.data.depth, fine.depth)
        np.testing.assert_allclose(result.coords["x"], fine.lon)


def test_a_coarse_grid_that_is_one_fine_point_off_is_refused():
    fine = xr.DataArray(WAKE[0], {"x": np.arange(25.0)}, ("x", "y", "time"))
    coarse = fine.thin(x=4, y=4)
    with pytest.raises(pyrecon.InputError, match="fitted at other x"):
        pyrecon.train(fine, 4).upscale(coarse.assign_coords(x=coarse.x + 1))


def test_longitudes_keep_their_range():
    lon = ("lon", (350 + np.arange(25.0)) % 360, {"units": "degrees_east"})
    fine = xr.DataArray(WAKE[0], {"lon": lon}, ("lon", "lat", "time"))
    assert np.array_equal(pyrecon.train(fine, 4).upscale(fine.thin(lon=4, lat=4)).data.lon, fine.lon)


def test_space_axes_go_by_their_order():
    fine = xr.DataArray(WAKE[0], {"y": np.arange(25.0), "z": -np.arange(17.0)}, ("y", "z", "time"))
    renamed = fine.rename(y="x", z="y")
    result = pyrecon.train(fine, 4).upscale(renamed.thin(x=4, y=4))
    xr.testing.assert_allclose(result.data, renamed, atol=0.05)
    assert list(result.coords) == ["x", "y", "t"]


def test_a_pair_that_runs_in_opposite_directions_is_refused():
    fine = xr.DataArray(WAKE[0], {"y": np.arange(17.0)}, ("x", "y", "time"))
    with pytest.raises(pyrecon.InputError, match="opposite directions along y"):
        pyrecon.train(fine, coarse=fine.thin(x=4, y=4).isel(y=slice(None, None, -1)))


def test_a_large_offset_does_not_hide_that_a_pair_differs():
    fine, coarse = WAKE + 1e6, 0.8 * every(WAKE, 4) + 1e6
    assert miss(pyrecon.train(fine, coarse=coarse).upscale(coarse), fine) < 1e-3


def test_a_body_that_is_larger_on_the_coarse_grid_leaves_no_holes():
    fine, coarse = WAKE.copy(), every(WAKE, 2).copy()
    fine[:, 8:14, 6:12] = coarse[:, 3:8, 2:7] = np.nan
    result = pyrecon.train(fine, coarse=coarse).upscale(coarse)
    assert np.array_equal(np.isnan(result.data), np.isnan(fine))
    assert result.filled[:, 6, 4].all()


def test_a_uniform_component_has_no_say():
    fine = np.stack([WAKE[0], np.full_like(WAKE[0], 0.1)])
    coarse = every(fine, 2) + np.reshape([0, 1e-9], (2, 1, 1, 1))
    assert miss(pyrecon.train(fine, 2).upscale(coarse), fine) < 1e-3


def test_a_steady_flow_is_learned_by_heart():
    fine = np.repeat(eddies((33, 25), 1), 10, axis=-1)
    assert miss(pyrecon.train(fine, 2).upscale(every(fine, 2)), fine) < 1e-6


def test_gaps_in_the_examples_cost_little():
    truth = eddies((33, 25), 40, drift=0.7, size=4)
    gappy = np.where(np.random.default_rng(0).random(truth.shape[1:]) < 0.2, np.nan, truth)
    model = pyrecon.train(gappy[..., :30], 2)
    assert against_cubic(model, every(truth[..., 30:], 2), truth[..., 30:], factor=2) < 0.4


def test_the_summary_names_what_a_caller_must_match():
    fine = xr.Dataset({name: (("time", "y", "x"), WAKE[c].T) for c, name in enumerate("uv")}, {"time": np.arange(60)})
    coarse = fine.thin(x=4, y=4)
    same, later = (str(pyrecon.train(fine, coarse=coarse.assign_coords(time=fine.time + lag))) for lag in (0, 100))
    assert "of u, v from 5×7 to 17×25 nodes (y, x)" in same
    assert "different times" in later and "different times" not in same
