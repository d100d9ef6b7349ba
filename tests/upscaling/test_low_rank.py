import numpy as np
import pytest
from upscaling_flows import eddies, every, miss, wake

import pyrecon


def papers_loop(start, measured, ranks, steps):
    values = start
    for _ in range(steps):
        model = values
        for axis, rank in enumerate(ranks):
            unfolded = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
            modes = np.linalg.svd(unfolded, full_matrices=False)[0][:, :rank]
            model = np.moveaxis(np.tensordot(modes @ modes.T, model, (1, axis)), 0, axis)
        values = np.where(measured, values, model)
    return values


@pytest.mark.filterwarnings("ignore::pyrecon.ConvergenceWarning")
@pytest.mark.parametrize(
    ("method", "ranks", "init"), [("svd", (99, 99, 99, 3), "linear"), ("hosvd", (2, 3, 4, 3), "cubic")]
)
def test_it_follows_the_papers_loop(method, ranks, init):
    coarse = every(wake(times=27), 2)
    start = pyrecon.upscale(coarse, 2, init)
    result = pyrecon.upscale(coarse, 2, method, rank=3 if method == "svd" else ranks, init=init, max_iter=30, tol=0)
    expected = papers_loop(start.data, ~start.filled, ranks, 30)
    assert miss(result, expected) < 0.1 * miss(start, expected)
    assert np.array_equal(every(result.data, 2), coarse)
    assert np.linalg.matrix_rank(result.denoised.reshape(-1, 27), 1e-8) == 3


def test_the_validated_rank_removes_noise():
    rng = np.random.default_rng(0)
    truth = eddies((33, 33), 2, size=12) @ rng.normal(size=(2, 30))
    coarse = every(truth, 2) + 0.3 * rng.normal(size=(2, 17, 17, 30))
    result = pyrecon.upscale(coarse, 2, "svd")
    assert result.rank == 2
    assert miss(result, truth) < 0.9 * miss(pyrecon.upscale(coarse, 2, "linear"), truth)


def test_hosvd_adds_snapshots_and_warns_when_it_stops_early():
    coarse = every(wake(times=9), 2)
    with pytest.warns(pyrecon.ConvergenceWarning):
        result = pyrecon.upscale(coarse, 2, "hosvd", rank=4, time_factor=2, max_iter=2)
    assert np.array_equal(every(result.data, 2)[..., ::2], coarse)
    assert np.abs(result.data[0, ..., 1::2].mean() - 1) < 0.05
