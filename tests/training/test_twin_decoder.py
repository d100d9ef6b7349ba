import numpy as np
import pytest
from upscaling_flows import eddies, every, miss, wake

import pyrecon
from pyrecon.learning import twin_network
from pyrecon.learning.examples import Examples
from pyrecon.learning.twin_factors import Factoring, as_matrices
from pyrecon.upscaling.lattice import Lattice

WAKE = wake()
GRID = {"activation": ["elu", "tanh"], "depth": [1, 2], "learning_rate": [1e-5, 1e-2], "epochs": 40}


def twin(data=WAKE, factor=4, **options):
    return pyrecon.train(data, factor, "twin_decoder", **options)


def test_the_factors_ignore_signs_and_multiply_to_the_splines():
    fine = eddies((9, 13, 7), 5)
    coarse = every(fine, 2)
    lattice = Lattice(coarse.shape[1:], fine.shape[1:], (False,) * 4)
    factoring = Factoring.of(Examples(coarse, fine, lattice, True))
    factors, nudged = (factoring(data, np.zeros(5), lattice) for data in (coarse, coarse + 1e-6 * coarse[..., ::-1]))
    product = (factors.rows @ factors.core @ factors.columns.mT) * factoring.scale[:, None, None]
    expected = as_matrices(pyrecon.upscale(coarse, 2, "cubic").data, lattice) - factoring.level[:, None, None]
    assert np.allclose(product, expected, atol=1e-4)
    assert np.abs(factors.row_features - nudged.row_features).max() < 0.01


def test_it_learns_and_reports_its_test_error():
    steps = []
    model = twin(epochs=200, callback=steps.append)
    coarse, fine = model.test_pair()
    assert model.test_error < 0.3 * model.cubic_error
    assert model.test_rrmse == pytest.approx(pyrecon.rrmse(fine, model.upscale(coarse).data), rel=1e-3)
    assert [step.change for step in steps] == model.curves["validation"]
    assert model.curves["training"][-1] < 0.3 * model.curves["training"][0]


def test_nothing_leaks_from_later_snapshots():
    plain, coarse = twin(epochs=10), every(WAKE, 4)
    other_test, other_validation = WAKE.copy(), WAKE.copy()
    other_test[..., 48:] = 100 * WAKE[..., 48:] + 7
    other_validation[..., 38:] = 2 * WAKE[..., 38:] + 1
    assert np.array_equal(twin(other_test, epochs=10).upscale(coarse).data, plain.upscale(coarse).data)
    assert twin(other_validation, epochs=10).curves["training"] == plain.curves["training"]


def test_it_learns_in_three_dimensions_and_in_time_with_gaps():
    truth = wake((13, 9), 121)[:, :, :, None] * np.cos(np.arange(5))[:, None]
    gappy = np.where(np.random.default_rng(0).random(truth.shape) < 0.02, np.nan, truth)
    model = twin(gappy[..., :101], 2, time_factor=2, epochs=60)
    coarse = every(truth[..., 102::2], 2)
    cubic = pyrecon.upscale(coarse, 2, "cubic", time_factor=2)
    assert miss(model.upscale(coarse), truth[..., 102:]) < 0.6 * miss(cubic, truth[..., 102:])


def test_it_stops_early_on_noise_and_refuses_a_diverged_run():
    (trial,) = twin(np.random.default_rng(0).normal(size=WAKE.shape), patience=5).trials
    assert (trial["status"], trial["epochs"] < 100) == ("stopped early", True)
    with pytest.raises(pyrecon.InputError, match=r"diverged.*learning_rate"):
        twin(learning_rate=1e4)
    assert [trial["status"] for trial in twin(learning_rate=[1e4, 1e-3], epochs=5).trials] == ["finished", "diverged"]


def test_the_search_prunes_compiles_once_and_finds_the_best():
    compiled = twin_network.run_epoch._cache_size()
    trials = twin(**GRID).trials
    assert twin_network.run_epoch._cache_size() <= compiled + 1
    assert sum(trial["epochs"] for trial in trials) < 0.5 * 40 * len(trials)
    full = [twin(**{name: t.get(name) for name in GRID} | {"epochs": 40}).trials[0] for t in trials]
    assert trials[0]["validation_loss"] == pytest.approx(full[0]["validation_loss"], rel=0.02)
    assert trials[0]["validation_loss"] <= 1.05 * min(trial["validation_loss"] for trial in full)


@pytest.mark.parametrize("stop", [13, 50])
def test_an_interrupted_search_resumes(tmp_path, stop):
    def interrupt(step):
        if step.iteration == stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        twin(**GRID, checkpoint=tmp_path, callback=interrupt)
    whole_run, rest = [], []
    expected, resumed = twin(**GRID, callback=whole_run.append), twin(**GRID, checkpoint=tmp_path, callback=rest.append)
    assert resumed.trials == expected.trials
    assert resumed.test_error == expected.test_error
    assert len(rest) <= len(whole_run) - stop
    with pytest.raises(pyrecon.InputError, match="other data or options"):
        twin(WAKE + 1, **GRID, checkpoint=tmp_path)
