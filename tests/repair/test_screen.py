"""The count of spurious values under the methods that have no model to confirm them."""

import numpy as np
import pytest
from flows import damaged, turbulence

import pyrecon


@pytest.mark.parametrize("share", [0.1, 0.4, 0.6])
def test_one_sided_neighbours_on_a_slope_make_no_outliers(share):
    x, y, t = np.ogrid[:40, :30, :40]
    front = np.tanh((x - 8 - 0.6 * t + 3 * np.sin(0.3 * y)) / 2.5) + 0.02 * np.sin(0.5 * x + 0.4 * y + t)
    front[np.random.default_rng(0).random(front.shape) < share] = np.nan
    assert pyrecon.repair(front, "linear").summary()["outliers"] <= 2


def test_single_and_clustered_outliers_are_counted():
    data, rng = damaged(turbulence(), "patches"), np.random.default_rng(1)
    wrong = rng.random(data.shape[1:]) < 0.01
    wrong[10:13, 8:11, 20] = True
    data[:, wrong] += 8 * rng.choice([-1, 1], (len(data), wrong.sum()))
    wrong = wrong & ~np.isnan(data)
    result = pyrecon.repair(data, "linear")
    assert not result.outliers[~wrong].any()
    assert result.outliers[wrong].mean() > 0.9
    assert result.summary()["outliers"] == result.outliers.sum()
