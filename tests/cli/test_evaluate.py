from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import pyrecon
from pyrecon.api.choices import DAMAGE_SHARES
from pyrecon.api.damage import make_gaps
from pyrecon.api.trials import Bench


@pytest.mark.parametrize("kind", DAMAGE_SHARES)
def test_damage_has_its_share_and_shape(kind):
    fluid = np.ones((40, 30, 20), bool)
    fluid[:8, :8] = False
    gaps = make_gaps(kind, 0.2, fluid)
    assert not gaps[~fluid].any()
    assert gaps[fluid].mean() == pytest.approx(0.2, abs=0.005)
    assert (gaps == gaps[..., :1]).all() == (kind == "sensors")
    assert (gaps[8:] == gaps[8, 0]).all() == (kind == "snapshots")
    in_blocks = ndimage.binary_opening(gaps, np.ones((3, 3, 1))).sum() / gaps.sum()
    assert (in_blocks > 0.8) == (kind in ("patches", "snapshots"))


def test_scores_are_those_of_a_repair_by_hand(run, wave):
    outcome = run("evaluate truth.nc --method linear --gaps patches --share 0.3 -o scores.csv --report scores.html")
    truth = wave[0].to_dataarray().transpose(..., "x", "y", "time").values
    lost = np.broadcast_to(make_gaps("patches", 0.3, np.isfinite(truth[0])), truth.shape)
    error = pyrecon.repair(np.where(lost, np.nan, truth), "linear", solid=False).data - truth
    (row,) = pd.read_csv("scores.csv").itertuples()
    assert row.rrmse == pytest.approx(np.linalg.norm(error) / np.linalg.norm(truth))
    fluctuation = truth - truth.mean(axis=-1, keepdims=True)
    assert row.gap_error == pytest.approx(np.linalg.norm(error) / np.linalg.norm(fluctuation[lost]))
    assert "30% removed, patches" in outcome.stdout
    assert "data:image/png" in Path("scores.html").read_text()


@pytest.mark.parametrize(
    "options",
    [{"shares": 40}, {"factors": 1}, {"gaps": "holes"}, {"methods": "cubic"}, {"paper": True, "ranks": 3}],
    ids=str,
)
def test_senseless_studies_are_refused(wave, options):
    with pytest.raises(pyrecon.InputError):
        pyrecon.evaluate(wave[0], **options)


def test_upscaling_is_scored_at_the_new_points():
    x, y, t = np.ogrid[:10, :7, :4]
    truth = x**2 + 0.0 * y + t
    (row,) = pyrecon.evaluate(truth, "linear", factors=2).itertuples()
    # Half way between two samples of a parabola the chord is 1 too high. The tenth column is cut off.
    assert row.rrmse == pytest.approx(np.sqrt(4 * 7 * 4) / np.linalg.norm(truth[:9]))
    assert row.rrmse_at_gaps > row.rrmse


def test_the_papers_study_is_laid_out_by_damage_and_rank(run, wave, monkeypatch):
    """The real study is slow, so each run is replaced by one that shows what was asked for."""

    def echo(bench, trial):
        return {"rrmse": (trial.rank or 99) / 100, "rrmse_denoised": trial.share or 0, "seconds": 0.0, "note": ""}

    monkeypatch.setattr(Bench, "_repair", echo)
    monkeypatch.setattr(Bench, "_upscale", echo)
    text = run("evaluate truth.nc --paper -o runs.csv --report study.html").stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "60%, zeros start 5.00% 10.0% 15.0%" in rows
    assert "40%, linear start 40.0% 40.0% 40.0%" in rows
    assert "1/8 (4x2) 5.00% 10.0% 15.0% 99.0%" in rows
    assert pd.read_csv("runs.csv")["method"].value_counts().to_dict() == {"hosvd": 18, "svd": 12, "twin_decoder": 4}
