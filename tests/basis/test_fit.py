import numpy as np
import pytest
from basis_flows import low_rank_flow, smooth_noise, with_gaps

import pyrecon


def gap_error(result, truth):
    return np.sqrt(np.mean((result.data - truth)[result.filled] ** 2))


def test_modes_and_variances_are_those_of_the_svd_and_the_noise_is_found(flow, basis):
    training = flow[0][..., :80].reshape(-1, 80)
    left, singular, _ = np.linalg.svd(training - training.mean(axis=1, keepdims=True), full_matrices=False)
    assert basis.rank == 6
    np.testing.assert_allclose(basis.mean.ravel(), training.mean(axis=1))
    np.testing.assert_allclose(basis.noise, 0.01, rtol=0.1)
    np.testing.assert_allclose(basis.variances.sum(), np.sum(singular[:6] ** 2) / 79, rtol=0.01)
    one = pyrecon.fit_basis(training, rank=4)
    np.testing.assert_allclose(one.variances, singular[:4] ** 2 / 79)
    np.testing.assert_allclose(np.abs(one.modes[0].T @ left[:, :4]), np.eye(4), atol=1e-8)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-9)])
@pytest.mark.parametrize("space", [(150,), (13, 11), (6, 5, 7)])
def test_an_exact_low_rank_flow_is_recovered(space, dtype, tolerance):
    data, _ = low_rank_flow(space, 40, noise=0, dtype=dtype)
    basis = pyrecon.fit_basis(data[..., :30], axes="c" + "xyz"[: len(space)] + "t")
    result = basis.repair(with_gaps(data[..., 30:]))
    assert (basis.rank, basis.modes.dtype, result.data.dtype) == (6, dtype, dtype)
    assert gap_error(result, data[..., 30:]) < tolerance


def test_training_data_may_have_gaps_and_missing_snapshots():
    noisy, clean = low_rank_flow(times=120)
    training = with_gaps(noisy[..., :100], 0.3)
    training[..., 17] = np.nan
    before = training.copy()
    basis = pyrecon.fit_basis(training)
    np.testing.assert_array_equal(training, before)
    assert gap_error(basis.repair(with_gaps(noisy[..., 100:])), clean[..., 100:]) < 0.01
    np.testing.assert_allclose(basis.noise, 0.01, rtol=0.25)


def test_gaps_in_the_training_data_do_not_limit_an_exact_basis():
    data, _ = low_rank_flow(times=120, noise=0)
    basis = pyrecon.fit_basis(with_gaps(data[..., :100], 0.3))
    assert gap_error(basis.repair(with_gaps(data[..., 100:])), data[..., 100:]) < 1e-4


def test_the_residual_is_kriged_where_the_modes_fall_short():
    data = smooth_noise()
    gappy, truth = with_gaps(data[..., 40:]), data[..., 40:]
    kriged = pyrecon.fit_basis(data[..., :40]).repair(gappy)
    plain = pyrecon.fit_basis(data[..., :40], krige_residual=False).repair(gappy)
    np.testing.assert_array_equal(plain.data[plain.filled], plain.denoised[plain.filled])
    assert gap_error(kriged, truth) < 0.7 * gap_error(pyrecon.repair(gappy, "linear"), truth) < gap_error(plain, truth)
    for result in kriged, plain:
        assert 0.6 < gap_error(result, truth) / result.expected_error.mean() < 1.3


def test_units_and_offsets_change_nothing_else():
    data = smooth_noise()
    scale, offset = np.array([1e-7, 1e5])[:, None, None, None], np.array([0, 1e7])[:, None, None, None]
    plain, converted = (
        pyrecon.fit_basis(series[..., :40]).repair(with_gaps(series[..., 40:]))
        for series in (data, data * scale + offset)
    )
    np.testing.assert_allclose((converted.data - offset) / scale, plain.data, atol=1e-5)
    np.testing.assert_allclose(converted.std / scale, plain.std, rtol=1e-5)


@pytest.mark.parametrize("level", [0, 1013.25])
def test_a_steady_component_stays_steady(flow, level):
    data = flow[0].astype(np.float32)
    data[1] = level
    result = pyrecon.fit_basis(data[..., :80]).repair(with_gaps(data[..., 80:]))
    np.testing.assert_allclose(result.data[1], level, rtol=1e-6, atol=1e-6)
    assert gap_error(result, data[..., 80:]) < 0.01


@pytest.mark.parametrize("shape", [(1, 30), (2, 30), (40, 4), (3, 1, 9), (2, 1, 5, 1, 6)])
def test_the_smallest_series(shape):
    data = np.random.default_rng(0).standard_normal(shape)
    result = pyrecon.fit_basis(data, rank=50).repair(with_gaps(data))
    assert np.abs(result.data).max() < 5
    assert (result.std[result.filled] > 0).all()


def test_the_same_call_gives_the_same_basis(flow, basis):
    np.testing.assert_array_equal(pyrecon.fit_basis(flow[0][..., :80]).modes, basis.modes)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(8, 3), {}, "at least 4"),
        (np.ones((5, 5, 9)), {}, "all alike"),
        (np.arange(25.0).reshape(5, 5, 1).repeat(9, 2) / 7, {}, "all alike"),
        (np.eye(9), {"rank": 0}, "rank"),
        (np.eye(9), {"rank": 5000}, "at most 1000"),
        (np.eye(9), {"fill": "magic"}, "unknown"),
        (np.full((9, 9), np.inf), {}, "infinite"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(pyrecon.InputError, match=message):
        pyrecon.fit_basis(data, **options)
