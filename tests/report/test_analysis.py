import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyrecon


def test_errors_match_their_definitions(volume):
    result, truth = volume
    analysis = pyrecon.analyse(result, truth)
    true, error, filled = (part.to_dataarray() for part in (truth, truth - result.data, result.filled))

    def ratio(above, below, keep=()):
        others = [dim for dim in true.dims if dim not in keep]
        return np.sqrt((above**2).sum(others) / (below**2).sum(others))

    assert_allclose(analysis.rrmse(), ratio(error, true))
    assert_allclose(analysis.rrmse("component"), ratio(error, true, ["variable"]))
    assert_allclose(analysis.rrmse("snapshot", at_gaps=True), ratio(error, true.where(filled), ["time"]))
    assert_allclose(analysis.gap_error(), ratio(error, (true - true.mean("time")).where(filled)))
    assert analysis.worst(1) == (6, 5, 2, 7)


def test_the_truth_may_be_stored_another_way(volume):
    result, truth = volume
    expected = pyrecon.analyse(result, truth).rrmse()
    for other in (
        truth.transpose("x", "time", "y", "z"),
        truth.isel(y=slice(None, None, -1)),
        truth.rename(u="VX", v="VY"),
        truth.to_dataarray().values,
    ):
        assert pyrecon.analyse(result, other).rrmse() == pytest.approx(expected)


def test_a_truth_on_another_grid_is_refused(volume):
    result, truth = volume
    for other in (truth.isel(x=slice(1, None)), truth.assign_coords(x=truth.x + 3), truth[["u"]]):
        with pytest.raises(pyrecon.InputError, match="same grid"):
            pyrecon.analyse(result, other)
    with pytest.raises(pyrecon.InputError, match="truth="):
        pyrecon.analyse(result).rrmse()
