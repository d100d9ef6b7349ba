from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import pyrecon
from pyrecon.api.choices import DAMAGE_SHARES
from pyrecon.api.damage import make_gaps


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
