import numpy as np
import pytest
from flows import KINDS, SHAPE, damaged, gap_error, gaps, low_rank, rms, turbulence
from scipy import ndimage

import pyrecon
from pyrecon.methods import blocks

validated = pytest.mark.parametrize("method", ["auto", "kriging"])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def against_linear(truth, gappy, method="auto", **options):
    ours, linear = (gap_error(truth, pyrecon.repair(gappy, name, **options)) for name in (method, "linear"))
    return ours / linear


@validated
@pytest.mark.parametrize("kind", [*KINDS, "mixed"])
def test_it_beats_interpolation_and_knows_its_error(method, kind):
    truth = turbulence()
    gappy = damaged(truth, kind)
    result = pyrecon.repair(gappy, method)
    error = gap_error(truth, result)
    assert error < {"auto": 0.5, "kriging": 0.8}[method] * gap_error(truth, pyrecon.repair(gappy, "linear"))
    assert 0.6 < rms(result.expected_error) / error < 1.6
    assert 0.87 < np.mean((np.abs(result.data - truth) <= 1.96 * result.std)[result.filled]) < 0.99
    assert sum(result.blend.values()) == pytest.approx(1)


def test_std_is_wider_deep_inside_a_patch():
    result = pyrecon.repair(damaged(turbulence(), "patches"))
    deep = ndimage.binary_erosion(result.filled, np.ones((1, 3, 3, 1)))
    errors = result.data - turbulence()
    widening, true_widening = (rms(size[deep]) / rms(size[result.filled & ~deep]) for size in (result.std, errors))
    assert 1.1 < widening == pytest.approx(true_widening, rel=0.3)


@validated
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2, 60, 50, 1), "cxyt"),
        ((2, 40, 30, 3), "cxyt"),
        ((1, 14, 12, 13, 20), "cxyzt"),
        ((5, 24, 20, 48), "cxyt"),
        ((1, 90, 70), "cxt"),
    ],
)
def test_other_layouts(method, shape, axes):
    truth = turbulence(shape)
    assert against_linear(truth, damaged(truth), method, axes=axes) < 0.7


def test_units_and_offsets_change_nothing():
    gappy = damaged(turbulence(dtype=float))
    unit, offset = np.reshape([1e-6, 4e3], (2, 1, 1, 1)), np.reshape([0, 1e5], (2, 1, 1, 1))
    plain, other = pyrecon.repair(gappy), pyrecon.repair(gappy * unit + offset)
    np.testing.assert_allclose((other.data - offset) / unit, plain.data, atol=1e-6)
    np.testing.assert_allclose(other.expected_error / unit.ravel(), plain.expected_error, rtol=1e-4)


def test_a_record_that_is_not_time_resolved():
    truth = turbulence()[..., np.random.default_rng(0).permutation(SHAPE[-1])]
    assert against_linear(truth, damaged(truth)) < 0.5


def test_it_reports_low_rank_where_that_wins():
    result = pyrecon.repair(damaged(low_rank()))
    assert result.blend["svd"] > 0.9
    assert "svd at rank" in str(result)


@validated
def test_skipped_snapshots_are_given_their_place(method):
    times = np.flatnonzero(np.random.default_rng(0).random(SHAPE[-1]) > 0.2)
    truth = turbulence()[..., times]
    told, untold = (pyrecon.repair(damaged(truth, "patches"), method, coords=at) for at in ({"t": times}, None))
    assert gap_error(truth, told) < 0.9 * gap_error(truth, untold)


def test_calendar_months_count_as_even():
    gappy = damaged(turbulence())
    months = np.arange("2001-01", "2005-01", dtype="datetime64[M]").astype("datetime64[D]")
    assert np.array_equal(pyrecon.repair(gappy, coords={"t": months}).data, pyrecon.repair(gappy).data)


@validated
def test_a_periodic_axis_helps_at_its_seam(method):
    truth = turbulence()
    gappy = damaged(truth)
    gappy[:, :, :2, ::3] = np.nan
    mean = truth.mean(axis=(0, 1, 3))[:, None]
    wrapped, open_ended = (pyrecon.repair(gappy - mean, method, periodic=axes) for axes in ("y", None))
    assert gap_error(truth - mean, wrapped) < 0.9 * gap_error(truth - mean, open_ended)


@validated
def test_blocks_leave_no_seams(method, monkeypatch):
    truth = turbulence((2, 40, 20, 120))
    whole = pyrecon.repair(damaged(truth), method)
    monkeypatch.setattr(blocks, "BLOCK_VALUES", (80_000,) * 3)
    stages = []
    split = pyrecon.repair(damaged(truth), method, callback=stages.append)
    assert stages[-1].total >= 4
    assert np.isfinite([split.std, split.denoised]).all()
    for axes in [(0, 1, 2), (0, 2, 3)]:
        profiles = [np.sqrt(np.mean((result.data - truth) ** 2, axis=axes)) for result in (split, whole)]
        assert (profiles[0] < 1.8 * profiles[1]).all()


def test_a_long_outage_is_bridged(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", (40_000,) * 3)
    gappy = turbulence((2, 24, 20, 200))
    gappy[..., 30:170] = np.nan
    result = pyrecon.repair(gappy)
    assert np.abs(result.data).max() < 8
    assert np.isfinite(result.std).all()


def test_the_users_holdout_is_what_is_judged():
    truth = turbulence()
    truth[:, :12] *= 0.01
    quiet, loud = np.zeros((2, *SHAPE), bool)
    quiet[:, 2:9:2, ::3, ::4] = loud[:, 14::2, ::3, ::4] = True
    results = [pyrecon.repair(damaged(truth), holdout=mask) for mask in (quiet, loud)]
    assert results[0].history[-1] < 0.3 * results[1].history[-1]
    assert np.array_equal(results[0].data[quiet & ~gaps()], truth[quiet & ~gaps()])


def test_denoising_beats_the_best_svd_and_the_best_gaussian():
    truth = turbulence()
    noisy = truth + 0.2 * np.random.default_rng(1).standard_normal(SHAPE, np.float32)
    left, strengths, right = np.linalg.svd(noisy.reshape(-1, SHAPE[-1]), full_matrices=False)
    peers = [((left * strengths)[:, :rank] @ right[:rank]).reshape(SHAPE) for rank in range(1, SHAPE[-1])]
    widths = np.arange(0.3, 1.6, 0.1)
    peers += [ndimage.gaussian_filter(noisy, (0, space, space, time)) for space in widths for time in (0, *widths)]
    assert rms(pyrecon.repair(noisy).denoised - truth) < min(rms(peer - truth) for peer in peers)


def spoiled(truth, share=0.02, size=6):
    rng = np.random.default_rng(5)
    wrong = np.broadcast_to(rng.random(truth.shape[1:]) < share, truth.shape).copy()
    wrong[:, 10:12, 8:10, 20] = True
    errors = size * rng.choice([-1, 1], truth.shape) * rng.uniform(0.5, 1.5, truth.shape)
    return np.where(wrong, truth + errors, truth).astype(truth.dtype), wrong


@pytest.mark.parametrize(("method", "unit"), [("auto", 1), ("auto", 1e-6), ("linear", 1e5)])
def test_outliers_are_found_and_replaced(method, unit):
    truth = turbulence() * np.float32(unit)
    data, wrong = spoiled(truth, size=6 * unit)
    lost = gaps(kind="patches")
    result = pyrecon.repair(np.where(lost, np.nan, data), method, outliers=True)
    assert result.outliers[wrong & ~lost].mean() > 0.97
    assert result.outliers[~wrong].mean() < 1e-3
    assert np.array_equal(result.filled, result.outliers | lost)
    assert np.array_equal(result.data[~result.filled], data[~result.filled])
    assert np.median(np.abs(result.data - truth)[wrong]) < 0.15 * unit


@pytest.mark.parametrize("size", [6, 1e6])
def test_kept_outliers_are_counted_and_spoil_nothing(size):
    truth = turbulence()
    data, wrong = spoiled(truth, 0.01, size)
    lost = gaps(kind="patches")
    result = pyrecon.repair(np.where(lost, np.nan, data))
    assert np.array_equal(result.data[~lost], data[~lost])
    assert result.summary()["outliers"] == pytest.approx((wrong & ~lost).sum(), rel=0.1)
    assert gap_error(truth, result) < 1.5 * gap_error(truth, pyrecon.repair(damaged(truth, "patches")))


def test_clean_data_and_lasting_features_are_no_outliers():
    truth = turbulence()
    truth[:, 12, 10] += 8
    assert not pyrecon.repair(damaged(truth), outliers=True).outliers.any()


def test_gradients_lose_half_as_much_as_under_linear_filling():
    truth = turbulence() + 0.1 * np.random.default_rng(2).standard_normal(SHAPE, np.float32)

    def steepness(series):
        return sum(np.mean(np.diff(series - series.mean(axis=-1, keepdims=True), axis=axis) ** 2) for axis in (1, 2))

    auto, linear = (
        steepness(pyrecon.repair(damaged(truth), name).data) / steepness(truth) for name in ("auto", "linear")
    )
    assert abs(auto - 1) < (1 - linear) / 2


def test_low_rank_serves_a_long_record_of_few_points():
    truth = low_rank((2, 5, 4, 600))
    assert gap_error(truth, pyrecon.repair(damaged(truth), solid=False)) < 0.01


def test_an_outage_spoils_no_other_gaps_and_has_a_wide_std():
    truth = low_rank((2, 24, 20, 100), rank=7)
    gappy = damaged(truth)
    gappy[..., 50:85] = np.nan
    result = pyrecon.repair(gappy)
    assert rms((result.data - truth)[..., :50]) < 0.01
    assert 0.5 < rms(result.std[..., 60:75]) / rms((result.data - truth)[..., 60:75]) < 2
