"""What the default draws from the data, and that it does no harm where there is nothing to draw."""

import numpy as np
import pytest
from upscaling_flows import cell_means, eddies, every, miss

import pyrecon


def against_cubic(coarse, truth, **options):
    result = pyrecon.upscale(coarse, **options)
    return miss(result, truth) / miss(pyrecon.upscale(coarse, method="cubic", **options), truth), str(result)


@pytest.mark.parametrize("shape", [(49, 41), (25, 21, 21)])
def test_it_gains_from_a_small_divergence(shape):
    truth = eddies(shape, 6, size=4)
    together, note = against_cubic(every(truth, 4), truth, factor=4)
    alone, _ = against_cubic(every(truth[:1], 4), truth[:1], factor=4)
    assert "divergence" in note
    assert together < 0.95 * alone < 0.98


def test_the_vector_is_found_in_any_order_sign_and_unit():
    coarse = every(eddies((41, 41), 6), 4)
    units = np.array([-1e3, 1e-2])[:, None, None, None]
    plain, other = pyrecon.upscale(coarse, 4).data, pyrecon.upscale(coarse[::-1] * units + 300, 4).data
    assert np.abs(((other - 300) / units)[::-1] - plain).max() < 0.02 * plain.std()


def test_it_gains_from_advection():
    truth = eddies((61, 41), 30, drift=1.7, size=5)[1:]
    order = np.random.default_rng(0).permutation(30)
    moving, note = against_cubic(every(truth, 4), truth, factor=4)
    shuffled, other_note = against_cubic(every(truth[..., order], 4), truth[..., order], factor=4)
    assert "advection" in note
    assert "advection" not in other_note
    assert moving < 0.9 * shuffled


def test_new_snapshots_follow_the_advection():
    truth = eddies((40, 24), 41, drift=1.0, size=2.5)
    assert against_cubic(truth[..., ::2], truth, time_factor=2)[0] < 0.8


def test_it_gains_on_cells_and_on_any_shape():
    truth = eddies((48, 40), 6)
    assert against_cubic(cell_means(truth, 4), truth, factor=4, centering="cell")[0] < 0.9
    truth = eddies((61, 61), 6, size=6)
    assert against_cubic(every(truth, 5), every(truth, 2), shape=(31, 31))[0] < 0.9


def test_it_gains_on_a_stretched_grid():
    x = np.cumsum(1.06 ** np.arange(16))
    at = pyrecon.upscale(np.zeros((16, 1)), 3, "linear", coords={"x": x}).coords["x"]
    rng = np.random.default_rng(1)
    waves, phases = rng.normal(size=(2, 40, 1, 1, 1)) * 0.4, rng.uniform(0, 7, (40, 1, 1, 8))
    truth = np.sin(waves[0] * at[:, None, None] + waves[1] * np.arange(40)[:, None] / 3 + phases).sum(axis=0)[None]
    assert against_cubic(every(truth, 3), truth, factor=3, coords={"x": x})[0] < 1


@pytest.mark.parametrize(("size", "noise"), [(200, 0), (30, 0), (10, 0.05), (2, 0), (5, 3)])
@pytest.mark.parametrize("times", [1, 8])
def test_it_does_not_lose_to_cubic_splines(size, noise, times):
    truth = eddies((41, 37), times, size=size)[:1]
    truth += noise * np.random.default_rng(1).normal(size=truth.shape)
    assert against_cubic(every(truth, 2), truth, factor=2)[0] < 1.01


def test_planes_and_tiny_grids_get_splines():
    plane = np.fromfunction(lambda x, y, t: 3 * x - y * t, (9, 9, 3))
    for data in (plane, np.ones((6, 6, 2)), np.random.default_rng(0).normal(size=(3, 2, 2))):
        result = pyrecon.upscale(data, 2)
        assert result.method == "cubic"
        assert np.allclose(result.data, pyrecon.upscale(data, 2, "cubic").data)


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_the_estimated_error_is_near_the_true_one(method):
    truth = eddies((49, 41), 20, size=4)
    result = pyrecon.upscale(every(truth, 4), 4, method)
    actual = np.sqrt(np.mean((result.data - truth)[result.filled] ** 2))
    assert 0.6 < np.sqrt(np.mean(result.std[result.filled] ** 2)) / actual < 1.5
    assert 0.6 < result.expected_error.mean() / actual < 1.5
    assert not result.std[~result.filled].any()


@pytest.mark.parametrize("time_factor", [1, 2])
def test_quiet_snapshots_do_not_inherit_the_errors_of_loud_ones(time_factor):
    truth = eddies((33, 25), 40, drift=0.7, size=3) * np.exp(-np.arange(40) / 5)
    auto, cubic = (
        pyrecon.upscale(every(truth, 2), 2, method, time_factor=time_factor).data[..., ::time_factor]
        for method in ("auto", "cubic")
    )
    assert miss(auto[..., -5:], truth[..., -5:]) < miss(cubic[..., -5:], truth[..., -5:])
