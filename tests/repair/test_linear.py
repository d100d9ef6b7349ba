import numpy as np
import pytest
from scipy.interpolate import CubicSpline, LinearNDInterpolator

import pyrecon
from pyrecon.api.grids import make_grid
from pyrecon.api.intake import make_problem
from pyrecon.api.series import open_series
from pyrecon.methods.starts import start


def holed_grid(shape, stretched):
    """Coordinates, and gaps in three snapshots that leave the corners, so that all are inside the hull."""
    rng = np.random.default_rng(0)
    axes = [np.cumsum(rng.uniform(0.3, 2, n)) if stretched else np.arange(n, dtype=float) for n in shape]
    lost = rng.random((*shape, 3)) < [0.2, 0.5, 0.85]
    lost[np.ix_(*[[0, -1]] * len(shape))] = False
    return axes, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1), lost


def fill(field, lost, axes):
    letters = "xyz"[: len(axes)]
    gappy = np.where(lost, np.nan, field[..., None])
    return pyrecon.repair(gappy, "linear", axes=letters + "t", coords=dict(zip(letters, axes, strict=True))).data


@pytest.mark.parametrize("stretched", [False, True])
@pytest.mark.parametrize("shape", [(40,), (17, 13), (8, 7, 9)])
def test_linear_fields_are_exact(shape, stretched):
    axes, points, lost = holed_grid(shape, stretched)
    field = 3 + points @ [1.5, -2, 0.7][: len(shape)]
    np.testing.assert_allclose(fill(field, lost, axes), np.broadcast_to(field[..., None], lost.shape), atol=1e-9)


@pytest.mark.parametrize("stretched", [False, True])
@pytest.mark.parametrize("shape", [(17, 13), (8, 7, 9)])
def test_the_simplices_are_delaunay(shape, stretched):
    """Grids have ties, but all Delaunay triangulations give the same interpolant of |x|²."""
    axes, points, lost = holed_grid(shape, stretched)
    field = (points**2).sum(axis=-1)
    for filled, gaps in zip(*(np.moveaxis(a, -1, 0) for a in (fill(field, lost, axes), lost)), strict=True):
        expected = LinearNDInterpolator(points[~gaps], field[~gaps])(points[gaps])
        inside = ~np.isnan(expected)
        assert inside.mean() > 0.8
        np.testing.assert_allclose(filled[gaps][inside], expected[inside], rtol=1e-7)


def test_values_outside_the_hull_stay_within_the_measured_range():
    field = np.full((12, 12), np.nan)
    field[4:8, 5:9] = np.random.default_rng(0).uniform(1, 2, (4, 4))
    filled = pyrecon.repair(field, "linear", axes="xy").data
    assert 1 <= filled.min() <= filled.max() <= 2


def test_missing_snapshots_follow_uneven_times():
    times = np.array([0, 1, 5, 6, 10.0])
    series = np.broadcast_to(2 * times, (3, 4, 5)).copy()
    series[..., 1:3] = np.nan
    np.testing.assert_allclose(pyrecon.repair(series, "linear", coords={"t": times}).data[0, 0], 2 * times)


def test_a_periodic_axis_is_bridged_across_its_seam():
    ring = np.array([np.nan, 3, 7, 9, 1.0])
    assert pyrecon.repair(ring, "linear", axes="x", periodic="x").data[0] == pytest.approx(2)


def started(gappy, init):
    series = open_series(gappy)
    problem, _ = make_problem(series, make_grid(series), False)
    start(problem, init)
    return problem.values[0]


def test_the_simple_starts():
    gappy = np.array([[1, 3], [np.nan, 5], [np.nan, np.nan], [7, 9.0], [0, 0]])
    assert started(gappy, "zeros")[1, 0] == 0
    assert started(gappy, "mean")[1, 0] == 5
    assert started(gappy, "nearest")[1:3, 0].tolist() == [1, 7]


def test_the_cubic_start_is_a_spline():
    x = np.arange(60.0)
    gappy = np.sin(x / 5)[:, None].copy()
    gappy[[20, 21, 22, 40]] = np.nan
    known = ~np.isnan(gappy[:, 0])
    np.testing.assert_allclose(started(gappy, "cubic")[:, 0], CubicSpline(x[known], gappy[known, 0])(x), atol=1e-3)
