"""The C++ kernel against the formulas, written out densely."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyrecon.kernels.gappy_pod import GappyPod, Modes
from pyrecon.methods.basis.neighbours import no_neighbours

OFFSETS = np.array([[0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0], [-2, 1, 0]], np.int32)


def random_modes(shape, rank, dtype, noise=0.05, coupling=1.0, kriged=False):
    rng = np.random.default_rng(rank)
    places = np.vstack([OFFSETS, [0, 0, 0]])
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    correlations = np.array([np.exp(-distances / (2 + c)) for c in range(shape[0])])
    neighbours = (OFFSETS, correlations) if kriged else no_neighbours(shape[0])
    mean = 300 + rng.standard_normal(shape)
    mean[:, 1, 2] = np.nan
    modes, levels = rng.standard_normal((rank, *shape)).astype(dtype), noise * (1.0 + np.arange(shape[0]))
    return Modes(mean, modes, 0.9 ** np.arange(rank), levels, noise * (1 + rng.random(shape)), coupling, *neighbours)


def snapshots_of(modes, count, share, dtype, seed=0):
    rng = np.random.default_rng(seed)
    coefficients = rng.standard_normal((count, len(modes.variances))) * np.sqrt(modes.variances)
    values = np.nan_to_num(modes.mean) + np.tensordot(coefficients, modes.modes, 1)
    values += modes.residual * rng.standard_normal(values.shape)
    return np.where(rng.random(values.shape) < share, np.nan, values).astype(dtype)


def reference(modes, snapshot, coupling=1.0):
    noise = np.broadcast_to(modes.noise[:, None, None], snapshot.shape)
    rows = np.moveaxis(modes.modes, 0, -1) * np.sqrt(modes.variances) / noise[..., None]
    departure = (snapshot - modes.mean) / noise
    known, gaps = np.isfinite(departure), np.isnan(snapshot) & np.isfinite(modes.mean)
    rank = rows.shape[-1]
    inverse = np.linalg.pinv(np.vstack([rows[known] / coupling**0.5, np.eye(rank)]), rcond=0)
    coefficients = inverse[:, :-rank] @ departure[known] / coupling**0.5
    residual = departure - rows @ coefficients
    denoised = modes.mean + noise * (rows @ coefficients)
    cost = np.sum(residual[known] ** 2) + coefficients @ coefficients
    leverage = np.sum((rows @ np.linalg.qr(inverse.T, mode="r").T) ** 2, axis=-1)
    variance = (modes.residual**2 + noise**2 * leverage) * (10 + cost) / (10 + known.sum())
    data = np.where(gaps, denoised, snapshot)
    padded = np.pad(residual, ((0, 0), (2, 2), (2, 2)), constant_values=np.nan)
    for c, i, j in np.argwhere(gaps) if len(modes.offsets) else []:
        around = padded[c, i + 2 + modes.offsets[:, 0], j + 2 + modes.offsets[:, 1]]
        used = np.flatnonzero(np.isfinite(around))
        weights = np.linalg.solve(modes.correlations[c][np.ix_(used, used)], modes.correlations[c][used, -1])
        data[c, i, j] += modes.noise[c] * weights @ around[used]
        variance[c, i, j] *= 1 - weights @ modes.correlations[c][used, -1]
    std = np.where(known, 0, np.where(gaps, np.sqrt(variance), np.nan))
    misfit = np.linalg.norm(residual[known]) / np.linalg.norm(departure[known])
    return data, std, np.where(np.isnan(modes.mean), snapshot, denoised), misfit, np.sqrt(cost / known.sum())


def assert_matches(pod, modes, snapshots, tolerance, coupling=1.0):
    data, std, denoised = snapshots.copy(), np.empty_like(snapshots), np.empty_like(snapshots)
    reports = pod.repair(data, None, std, denoised)
    for t, snapshot in enumerate(snapshots):
        expected = reference(modes, snapshot.astype(float), coupling)
        np.testing.assert_allclose(data[t], expected[0], rtol=0, atol=tolerance)
        np.testing.assert_allclose(std[t], expected[1], rtol=max(tolerance, 1e-6))
        np.testing.assert_allclose(denoised[t], expected[2], rtol=0, atol=tolerance)
        np.testing.assert_allclose([reports.misfit[t], reports.surprise[t]], expected[3:], tolerance, tolerance / 100)


@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
@pytest.mark.parametrize(("stored", "given"), [("f4", "f4"), ("f4", "f8"), ("f8", "f8"), ("f8", "f4")])
@pytest.mark.parametrize(("shape", "rank"), [((2, 9, 7), 1), ((3, 16, 8), 11), ((1, 97, 89), 23)])
def test_matches_the_formulas(shape, rank, stored, given, vector_bytes):
    modes = random_modes(shape, rank, stored, kriged=rank == 11)
    tolerance = 1e-4 if given == "f4" else 1e-5 if stored == "f4" else 1e-7
    assert_matches(GappyPod(modes, vector_bytes), modes, snapshots_of(modes, 2, 0.4, given), tolerance)


def test_kriging_reaches_across_the_parts_that_threads_share():
    modes = random_modes((1, 97, 89), 3, "f8", kriged=True)
    assert_matches(GappyPod(modes), modes, snapshots_of(modes, 1, 0.1, "f8"), 1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("noise", [1e-1, 1e-3, 1e-5])
def test_fewer_measurements_than_modes(dtype, noise):
    modes = random_modes((2, 20, 15), 40, dtype, noise)
    assert_matches(GappyPod(modes), modes, snapshots_of(modes, 3, 0.97, dtype), 1e-2 if noise < 1e-4 else 1e-3)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_mode_that_lies_wholly_in_the_gaps(dtype):
    modes = random_modes((1, 40, 30), 6, dtype, noise=1e-4)
    modes.modes[0, :, 5:] = 0
    snapshots = snapshots_of(modes, 2, 0, dtype)
    snapshots[:, :, :5] = np.nan
    assert_matches(GappyPod(modes), modes, snapshots, 1e-3 if dtype == "f4" else 1e-7)


def test_coupling_acts_on_patches_alone():
    modes = random_modes((1, 20, 30), 8, "f8", noise=2.0, coupling=50.0)
    patch, scattered = snapshots_of(modes, 2, 0, "f8")[:, None]
    patch[:, :, 10:] = np.nan
    scattered[..., ::2] = np.nan
    correlation = 1 - 1 / (2 * 299 * 300 / 599)
    assert_matches(GappyPod(modes), modes, patch, 1e-8, 1 + 49 * correlation**2)
    assert_matches(GappyPod(modes), modes, scattered, 1e-8)


def test_the_factorisation_is_kept_while_the_mask_stays_and_changes_no_bit():
    modes = random_modes((2, 20, 15), 9, "f4", kriged=True)
    snapshots = snapshots_of(modes, 6, 0, "f4")
    for snapshot, seed, share in zip(snapshots, [0, 0, 1, 1, 0, 0], [0.4, 0.4, 0.99, 0.99, 0.4, 0.4], strict=True):
        snapshot[np.random.default_rng(seed).random(snapshot.shape) < share] = np.nan
    snapshots[5, -1, -1, -1] = 300 if np.isnan(snapshots[5, -1, -1, -1]) else np.nan
    together, std = snapshots.copy(), np.empty_like(snapshots)
    assert GappyPod(modes).repair(together, std=std).reused.tolist() == [0, 1, 0, 1, 0, 0]
    for t, alone in enumerate(snapshots[:, None]):
        own_std = np.empty_like(alone)
        GappyPod(modes).repair(alone, std=own_std)
        np.testing.assert_array_equal([alone[0], own_std[0]], [together[t], std[t]])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_processes_share_a_basis():
    modes = random_modes((2, 130, 101), 24, "f4")
    pod, snapshots = GappyPod(modes), snapshots_of(modes, 12, 0.4, "f4")
    expected, threaded = snapshots.copy(), snapshots.copy()
    pod.repair(expected)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pod.repair, threaded[:, None]))
    np.testing.assert_array_equal(threaded, expected)

    def in_child():
        pod.repair(snapshots)
        pod._idle_plans.clear()
        np.testing.assert_array_equal(snapshots, expected)

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
