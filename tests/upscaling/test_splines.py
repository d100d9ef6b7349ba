import numpy as np
import pytest
from scipy.interpolate import CubicSpline, make_interp_spline
from upscaling_flows import cell_means

import pyrecon

RNG = np.random.default_rng(0)


def uneven(count):
    return np.cumsum(RNG.uniform(0.5, 1.5, count))


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize(("coarse", "fine"), [((7, 5), (19, 9)), ((4, 2, 6), (9, 5, 13)), ((6, 5), (6, 12))])
def test_they_equal_scipy_on_uneven_grids(method, coarse, fine):
    data, coords = RNG.normal(size=(2, *coarse, 4)), [uneven(n) for n in (*coarse, 4)]
    result = pyrecon.upscale(data, shape=fine, time_factor=3, method=method, coords=coords)
    expected = data
    for axis, (at, new) in enumerate(zip(coords, result.coords.values(), strict=True), 1):
        assert np.allclose(new, np.interp(np.linspace(0, len(at) - 1, len(new)), range(len(at)), at))
        if method == "cubic":
            expected = CubicSpline(at, expected, axis, "natural")(new)
        else:
            expected = make_interp_spline(at, expected, 1, axis=axis)(new)
    assert np.allclose(result.data, expected, atol=1e-12)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_a_periodic_axis_gains_its_last_interval(count):
    data = RNG.normal(size=(count, 3))
    expected = CubicSpline(range(count + 1), np.vstack([data, data[:1]]), bc_type="periodic")(np.arange(3 * count) / 3)
    assert np.allclose(pyrecon.upscale(data, 3, "cubic", periodic="x").data, expected)


@pytest.mark.parametrize("count", [18, 17])
def test_cells_are_the_differences_of_the_integrals_spline(count):
    data, edges = RNG.normal(size=(6, 3)), np.linspace(0, 6, count + 1)
    integral = CubicSpline(range(7), np.cumsum(np.vstack([0 * data[:1], data]), axis=0), bc_type="natural")
    result = pyrecon.upscale(data, shape=count, method="cubic", centering="cell")
    assert np.allclose(result.data, np.diff(integral(edges), axis=0) * count / 6)
    assert np.allclose(result.coords["x"], (edges[1:] + edges[:-1]) / 2 - 0.5)


def test_linear_cells_restore_a_slope():
    fine = np.fromfunction(lambda c, x, y, t: 2 * x - y + t, (1, 12, 9, 2))
    assert np.allclose(pyrecon.upscale(cell_means(fine, 3), 3, "linear", centering="cell").data, fine)


def test_threads_and_single_snapshots_give_the_same_values():
    data = RNG.normal(size=(1, 30, 20, 300)).astype("f4")
    whole = pyrecon.upscale(data, 2, "cubic").data
    assert np.allclose(whole[..., 217:218], pyrecon.upscale(data[..., 217:218], 2, "cubic").data, atol=1e-6)
