import signal
import subprocess
import sys

import numpy as np
import pytest
from flows import SHAPE, damaged, gap_error, gaps, low_rank, rms, turbulence
from reference import paper_loop
from scipy import ndimage

import pyrecon

both = pytest.mark.parametrize("method", ["svd", "hosvd"])


@both
@pytest.mark.parametrize("init", ["zeros", "mean", "nearest", "linear", "cubic"])
def test_low_rank_data_is_recovered_from_every_start(method, init):
    truth = low_rank()
    result = pyrecon.repair(damaged(truth), method, rank=4, init=init, tol=1e-6)
    assert result.converged
    assert gap_error(truth, result) < 1e-3
    assert rms(result.denoised - truth) < 1e-3


@pytest.mark.parametrize("shape", [(60, 40), (14, 15, 30), (2, 9, 8, 10, 24)])
def test_two_to_five_axes_in_float64(shape):
    truth = low_rank(shape, rank=3, dtype=float)
    gappy = np.where(np.random.default_rng(0).random(shape) < 0.3, np.nan, truth)
    result = pyrecon.repair(gappy, "hosvd", rank=3, tol=1e-12)
    assert result.data.dtype == np.float64
    assert gap_error(truth, result) < 1e-9


@both
def test_it_reaches_the_papers_error_in_fewer_iterations(method):
    truth = turbulence()
    gappy = damaged(truth)
    plain, iterations = paper_loop(gappy, pyrecon.repair(gappy, "linear").data, 10, method, tol=1e-5)
    result = pyrecon.repair(gappy, method, rank=10, tol=1e-5)
    assert gap_error(truth, result) < 1.05 * rms((plain - truth)[gaps()])
    assert result.iterations <= iterations / 3


def test_only_the_papers_stopping_rule_depends_on_units():
    gappy = damaged(low_rank())
    runs = {
        criterion: [
            pyrecon.repair(gappy * np.float32(unit), "svd", rank=4, criterion=criterion).iterations
            for unit in (1, 2**-30)
        ]
        for criterion in ("relative", "paper")
    }
    assert runs["relative"][0] == runs["relative"][1]
    assert runs["paper"][0] > runs["paper"][1] == 1


def test_a_run_that_does_not_converge_says_so():
    with pytest.warns(pyrecon.ConvergenceWarning, match="max_iter"):
        result = pyrecon.repair(damaged(turbulence()), "svd", rank=4, max_iter=3)
    assert (result.converged, result.iterations) == (False, 3)
    assert "NOT converged" in str(result)


@pytest.mark.parametrize(
    ("method", "lost"),
    [("svd", np.s_[..., 7]), ("svd", np.s_[:, 5, 6]), ("hosvd", np.s_[..., 7]), ("hosvd", np.s_[:, 5])],
)
def test_what_low_rank_cannot_determine_stays_interpolated(method, lost):
    gappy = damaged(turbulence())
    gappy[lost] = np.nan
    result = pyrecon.repair(gappy, method, rank=4, init="zeros")
    assert np.array_equal(result.data[lost], pyrecon.repair(gappy, "linear").data[lost])


def test_hosvd_fills_dead_sensors_from_the_model():
    truth = low_rank()
    assert gap_error(truth, pyrecon.repair(damaged(truth, "sensors"), "hosvd", rank=4, tol=1e-6)) < 1e-3


@both
def test_validation_finds_the_rank_of_noisy_data(method):
    truth = low_rank(rank=6)
    noisy = truth + 0.1 * np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    result = pyrecon.repair(damaged(noisy), method)
    assert np.all(np.array(result.rank if method == "svd" else result.rank[1:]) >= 6)
    assert (result.rank if method == "svd" else result.rank[-1]) == 6
    assert gap_error(truth, result) < 0.08
    assert rms(result.expected_error) == pytest.approx(gap_error(noisy, result), rel=0.25)


@pytest.mark.parametrize("method", ["auto", "svd"])
@pytest.mark.parametrize("rank", [3, 7, 9])
def test_exactly_low_rank_data_needs_no_rank(method, rank):
    truth = low_rank((2, 24, 20, 100), rank)
    assert gap_error(truth, pyrecon.repair(damaged(truth), method)) < 2e-3


@both
def test_a_validated_rank_does_not_throw_away_a_good_start(method):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(SHAPE, np.float32), (0, 2, 2, 0))
    gappy = damaged(truth)
    assert gap_error(truth, pyrecon.repair(gappy, method)) < 1.1 * gap_error(truth, pyrecon.repair(gappy, "linear"))


def test_validated_ranks_in_space_are_not_held_down_by_the_starts_errors():
    x, y, t = np.ogrid[:24, :20, :48]
    radius, angle = np.hypot(x - 9, y - 8), np.arctan2(x - 9, y - 8)
    spiral = sum(0.4**n * np.cos(n * (0.9 * radius + angle - 0.45 * t)) for n in range(1, 5)) / np.hypot(1, radius / 2)
    truth = np.stack([spiral, spiral[::-1]], dtype=np.float32)
    assert gap_error(truth, pyrecon.repair(damaged(truth), "hosvd")) < 0.01 * rms(truth)


@both
def test_it_stays_stable_where_some_snapshots_are_whole(method):
    truth = low_rank()
    lost = np.random.default_rng(0).random(SHAPE) < np.where(np.arange(SHAPE[-1]) % 3, 0.8, 0)
    result = pyrecon.repair(np.where(lost, np.nan, truth), method, rank=4, tol=1e-6)
    assert gap_error(truth, result) < 1e-3


def test_the_callback_sees_every_iteration_and_can_stop_the_run():
    seen = []
    result = pyrecon.repair(damaged(low_rank()), "svd", rank=4, callback=seen.append)
    assert [step.change for step in seen] == result.history.tolist()
    with pytest.raises(ZeroDivisionError):
        pyrecon.repair(damaged(low_rank()), "svd", rank=4, callback=lambda step: 1 / 0)


def test_ctrl_c_ends_a_run_that_would_never_stop():
    script = """
import signal, numpy as np, pyrecon
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
data = np.random.default_rng(0).random((200, 50)); data[data < 0.3] = np.nan
pyrecon.repair(data, "svd", rank=2, tol=0, max_iter=10**9, callback=lambda s: s.iteration == 3 and print(flush=True))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
