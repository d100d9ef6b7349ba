import numpy as np
import pytest
from scipy import ndimage

from pyrecon.kernels.blurring import blur_axes
from pyrecon.kernels.lanes import padded
from pyrecon.kernels.masked_update import MaskedUpdate
from pyrecon.kernels.masks import survey
from pyrecon.kernels.median_test import departures, likely_failures, neighbour_rows
from pyrecon.kernels.stencil import Filters, Groups, Stencil, zero_field
from pyrecon.methods.taps import first_taps

every_build = pytest.mark.parametrize("vector_bytes", [16, 32, 64])
both_types = pytest.mark.parametrize("dtype", [np.dtype(np.float32), np.dtype(np.float64)])


def test_survey_agrees_with_numpy():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((2, 5, 4, 37)) < 0.3, np.nan, 1e6 + rng.standard_normal((2, 5, 4, 37)))
    found = survey(values)
    assert np.array_equal(found.missing(time=slice(3, 30)), np.isnan(values[..., 3:30]))
    assert np.array_equal(found.snapshot_counts, (~np.isnan(values)).sum(axis=(1, 2)))
    np.testing.assert_allclose(found.point_means, np.nanmean(values, axis=-1), rtol=1e-14)
    np.testing.assert_allclose(found.point_squares, np.nanvar(values, axis=-1) * found.point_counts, rtol=1e-8)


def update_case(dtype, rows=53, times=37, rank=3):
    rng = np.random.default_rng(0)
    values, spatial = (rng.standard_normal(shape).astype(dtype) for shape in [(rows, times), (rows, rank)])
    temporal, probe = np.zeros((rank, padded(times)), dtype), np.zeros((padded(times), 16), dtype)
    temporal[:, :times], probe[:times] = rng.standard_normal((rank, times)), rng.standard_normal((times, 16))
    free = rng.random(values.shape) < 0.4
    bits = survey(np.where(free, np.nan, values)[None]).missing_bits[0]
    return values, free, bits, rng.random(rows) < 0.8, (spatial, temporal, probe)


@every_build
@both_types
@pytest.mark.parametrize(("times", "overwrite"), [(37, True), (37, False), (3, True), (32, True)])
def test_masked_update_agrees_with_numpy(dtype, vector_bytes, times, overwrite):
    values, free, bits, counted, (spatial, temporal, probe) = update_case(dtype, times=times)
    unit = 2.0
    model = spatial.astype(float) @ temporal[:, :times]
    filled, difference = np.where(free & overwrite, model, values), (values - model) / unit
    relaxed = np.where(free, filled, model + 1.5 * (filled - model)) / unit
    update = MaskedUpdate(values, bits, counted, unit)
    update.vector_bytes = vector_bytes
    sketch, products, change, misfit = update(spatial, temporal, probe, 1.5, overwrite)
    close = {"rtol": 0, "atol": 2e4 * np.finfo(dtype).eps}
    np.testing.assert_allclose(values, filled, **close)
    np.testing.assert_allclose(sketch, relaxed @ probe[:times], **close)
    np.testing.assert_allclose(products[:, :times], sketch.T @ relaxed, **close)
    np.testing.assert_allclose(products[:, padded(times) :], sketch.T.astype(float) @ sketch, **close)
    assert change == pytest.approx((difference[free & counted[:, None]] ** 2).sum(), rel=1e-5)
    assert misfit == pytest.approx((difference[~free] ** 2).sum(), rel=1e-5)


class LocalCase:
    """A small grid with a hole in it, and each point's neighbours looked up the slow way."""

    def __init__(self, components, dtype, vector_bytes, times=19):
        rng = np.random.default_rng(0)
        fluid = np.ones((6, 6), bool)
        fluid[0, 3] = False
        self.taps = first_taps((*fluid.shape, times), 30)
        self.stencil = Stencil(fluid, self.taps, components, times)
        self.stencil.vector_bytes = vector_bytes
        number = {tuple(place): i for i, place in enumerate(np.argwhere(fluid))}
        self.neighbours = [[number.get(tuple(place + tap[:2])) for tap in self.taps] for place in map(np.array, number)]
        self.values, self.weights = (zero_field(len(number), count, times, dtype) for count in (components, 1))
        self.live = self.values[..., :times]
        self.live[:] = rng.standard_normal(self.live.shape).cumsum(axis=-1) / 3
        self.weights[..., :times] = rng.uniform(0.5, 2, (len(number), 1, times))
        groups = Groups.of(np.arange(len(number)), len(number))
        priors = np.zeros((1, self.stencil.size, self.stencil.size), dtype)
        self.filters = self.stencil.fit(self.values, self.weights, groups, 1, priors, 0 * groups.label, 0, 0.1)

    def matrix(self):
        """All the filters as one matrix on `live.ravel()`."""
        points, components, times = self.live.shape
        matrix = np.zeros(self.live.shape * 2)
        for point, t in np.ndindex(points, times):
            filters = self.filters.coefficients[point, min(t, self.stencil.depth)].reshape(-1, components, components)
            for neighbour, lag, block in zip(self.neighbours[point], self.taps[:, -1], filters, strict=True):
                if neighbour is not None and lag <= t:
                    matrix[point, :, t, neighbour, :, t - lag] = block.T
        return matrix.reshape(self.live.size, -1)


@every_build
@both_types
@pytest.mark.parametrize("components", [1, 2, 3])
def test_relax_finds_the_least_squares_gaps(components, dtype, vector_bytes):
    case = LocalCase(components, dtype, vector_bytes)
    free = np.random.default_rng(1).random(case.live.shape) < 0.3
    roots = np.sqrt(np.broadcast_to(case.weights[..., : free.shape[-1]], free.shape)).reshape(-1, 1)
    matrix = roots * case.matrix()
    unknown, known = matrix[:, free.ravel()], matrix[:, ~free.ravel()]
    expected = case.live.copy()
    expected[free] = np.linalg.solve(unknown.T @ unknown, -unknown.T @ (known @ expected[~free]))
    scratch = [zero_field(*free.shape, dtype) for _ in range(4)]
    scratch[0][..., : free.shape[-1]] = free
    case.stencil.relax(case.values, case.filters, case.weights, free.any(axis=(1, 2)), scratch, 300, 1e-20)
    np.testing.assert_allclose(case.live, expected, atol=1e-3 if dtype == np.float32 else 1e-7)


@every_build
@pytest.mark.parametrize("point", [0, 9, 20])
def test_a_filter_is_the_whitened_ridge_regression(point, vector_bytes):
    case = LocalCase(2, np.dtype(float), vector_bytes)
    depth, times = case.stencil.depth, case.stencil.times
    weights = case.weights[point, 0, depth:times]
    for snapshot in range(depth + 1):
        taps = [i for i, row in enumerate(case.neighbours[point]) if row is not None and case.taps[i, -1] <= snapshot]
        lags = case.taps[:, -1]
        samples = np.concatenate(
            [case.live[case.neighbours[point][i], :, depth - lags[i] : times - lags[i]] for i in taps]
        )
        gram = (samples * weights) @ samples.T / weights.sum()
        precision = np.linalg.inv(gram + 0.1 * np.trace(gram[:2, :2]) / 2 * np.eye(len(gram)))
        found = case.filters.coefficients[point, snapshot].reshape(-1, 2, 2)[taps].reshape(-1, 2)
        np.testing.assert_allclose(found @ found[:2].T, precision[:, :2], atol=1e-8)


def test_whiten_applies_the_filters():
    case = LocalCase(2, np.dtype(float), 64)
    filters = Filters(case.filters.group, case.filters.coefficients)
    found = case.stencil.whiten(case.values, filters, case.weights, zero_field(*case.live.shape, np.dtype(float)))
    expected = (case.matrix() @ case.live.ravel()).reshape(case.live.shape) * case.weights[..., :19]
    np.testing.assert_allclose(found[..., :19], expected, atol=1e-10)


def test_blur_agrees_with_scipy():
    array = np.random.default_rng(0).random((9, 7, 1500))
    expected = ndimage.gaussian_filter(array, (2, 2, 0), mode="constant", radius=5)
    found = blur_axes(array, (9, 7), 2.0)
    np.testing.assert_allclose(found / expected, found.flat[0] / expected.flat[0])


def test_the_median_test_agrees_with_numpy():
    rng = np.random.default_rng(0)
    field = np.where(rng.random((1, 7, 6, 5)) < 0.2, np.nan, rng.standard_normal((1, 7, 6, 5)))
    matrix, neighbours = field.reshape(42, 5), neighbour_rows(field.shape)
    distance, spread = departures(matrix, neighbours, np.zeros(42), np.arange(210)).reshape(2, 7, 6, 5)
    for x, y, t in np.ndindex(5, 4, 5):
        around = np.delete(field[0, x : x + 3, y : y + 3, t], 4)
        median = np.nanmedian(around)
        expected = [abs(field[0, x + 1, y + 1, t] - median), np.nanmedian(abs(around - median))]
        np.testing.assert_allclose([distance[x + 1, y + 1, t], spread[x + 1, y + 1, t]], expected)
    flagged = likely_failures(matrix, neighbours, np.ones(42))
    assert 0 < len(flagged) < 100
    assert (distance.ravel()[flagged] > 0.5).all()
