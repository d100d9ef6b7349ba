import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from basis_flows import smooth_noise, with_gaps
from click.testing import CliRunner

import pyrecon
from pyrecon.api.model_file import read_model, write_model
from pyrecon.cli.main import main


def as_dataset(data):
    coords = {"x": 0.5 * np.arange(data.shape[1]), "y": 3.0 - np.arange(data.shape[2])}
    return xr.Dataset({name: (("time", "y", "x"), field.T) for name, field in zip("uv", data, strict=True)}, coords)


def test_measured_values_are_kept_and_the_input_is_not_touched(flow, basis):
    gappy = with_gaps(flow[0][..., 80:])
    gappy[0, 0, 0, 0] = -0.0
    before, known = gappy.copy(), np.isfinite(gappy)
    result = basis.repair(gappy)
    assert gappy.tobytes() == before.tobytes()
    gappy[:] = 0  # an acquisition loop reuses its buffer before it looks at the result
    assert result.data[known].tobytes() == before[known].tobytes()
    np.testing.assert_array_equal(result.filled, ~known)
    np.testing.assert_array_equal(result.std > 0, ~known)
    assert json.loads(json.dumps(result.summary()))["filled"] == (~known).sum()


@pytest.mark.parametrize("share", [0.4, 0.95, 0.99, 1])
def test_std_is_the_size_of_the_error_however_little_is_measured(flow, basis, share):
    truth = np.tile(flow[0][..., 80:], 5)
    result = basis.repair(with_gaps(truth, share))
    scores = (result.data - truth)[result.filled] / result.std[result.filled]
    assert 0.85 < scores.std() < 1.2
    assert np.isnan(result.misfit).all() == (share == 1)


def test_snapshots_unlike_the_training_ones_are_reported(flow, basis):
    alike = with_gaps(flow[0][..., 80:])
    usual, foreign = basis.repair(alike), basis.repair(alike[:, ::-1])
    assert usual.misfit.max() < 0.05 and foreign.misfit.min() > 0.8
    assert abs(usual.surprise.mean() - 1) < 0.1 and foreign.surprise.min() > 50
    assert foreign.expected_error.min() > 50 * usual.expected_error.max()


def test_every_kind_of_input_gives_the_same_values(flow, basis):
    gappy = with_gaps(flow[0][..., 80:84])
    expected = basis.repair(gappy).data
    np.testing.assert_array_equal(basis.repair(gappy[..., 2]).data, expected[..., 2])
    np.testing.assert_array_equal(basis.repair(gappy.T, axes="tyxc").data, expected.T)
    np.testing.assert_array_equal(basis.repair(np.ma.array(np.nan_to_num(gappy), mask=np.isnan(gappy))).data, expected)
    xr.testing.assert_identical(basis.repair(as_dataset(gappy)).data, as_dataset(expected))
    one = as_dataset(gappy).isel(time=1)
    xr.testing.assert_identical(basis.repair(one).data, as_dataset(expected).isel(time=1))


def test_a_labelled_basis_goes_by_names_and_coordinates(flow, tmp_path):
    pyrecon.fit_basis(as_dataset(flow[0][..., :80])).save(tmp_path / "m")
    basis, new = pyrecon.load_model(tmp_path / "m"), as_dataset(with_gaps(flow[0][..., 80:]))
    expected = basis.repair(new).data
    assert np.abs(expected.v.values.T - flow[1][1, ..., 80:]).max() < 0.06
    xr.testing.assert_identical(basis.repair(new[["v", "u"]]).data, expected)
    np.testing.assert_array_equal(basis.repair(new.rename(u="a"), variables=["a", "v"]).data.a, expected.u)
    np.testing.assert_array_equal(basis.repair(new.rename(u="U", v="V")).data.V, expected.v)
    with pytest.raises(pyrecon.InputError, match="fitted on u, v"):
        basis.repair(new.rename(u="a"))
    for moved in new.assign_coords(x=new.x + 0.25), new.sortby("y"):
        with pytest.raises(pyrecon.InputError, match="fitted at other"):
            basis.repair(moved)


def test_solids_pass_through_and_have_no_say():
    data, moving = smooth_noise(), np.zeros((24, 20, 20), bool)
    data[:, 5:10, 5:10] = np.nan
    moving[15:18, :4, ::2] = True
    basis = pyrecon.fit_basis(data[..., :40])
    gappy = with_gaps(data[..., 40:])
    inside = np.isnan(data[..., 40:]) | moving
    result, other = (basis.repair(np.where(inside, value, gappy), solid=moving) for value in (np.nan, np.inf))
    np.testing.assert_array_equal(result.solid, inside)
    np.testing.assert_array_equal(np.isnan(result.data), inside)
    np.testing.assert_array_equal(np.isnan(result.std), inside)
    np.testing.assert_array_equal(other.data, np.where(inside, np.inf, result.data))


def test_refusals(flow, basis):
    snapshot = flow[0][..., 0].copy()
    with pytest.raises(pyrecon.InputError, match="2 components on 13×11 points"):
        basis.repair(snapshot[:, 1:])
    with pytest.raises(pyrecon.InputError, match="but the data has 2 components on 11×13"):
        basis.repair(snapshot, axes="cyx")
    for value in np.inf, 1e200:
        snapshot[1, 2, 3] = value
        with pytest.raises(pyrecon.InputError, match="infinite"):
            basis.repair(snapshot)


def test_a_saved_or_copied_basis_gives_the_same_bits(tmp_path):
    data = smooth_noise(dtype=np.float32)
    basis, gappy = pyrecon.fit_basis(data[..., :40]), with_gaps(data[..., 40:])
    basis.save(tmp_path / "m")
    for twin in pyrecon.load_model(tmp_path / "m"), copy.deepcopy(basis):
        np.testing.assert_array_equal(twin.repair(gappy).data, basis.repair(gappy).data)
        np.testing.assert_array_equal(twin.repair(gappy).std, basis.repair(gappy).std)


@pytest.mark.parametrize("name", ["mean", "modes", "variances", "noise", "residual", "coupling", "correlations"])
def test_a_file_whose_arrays_make_no_basis_is_refused(tmp_path, name):
    pyrecon.fit_basis(smooth_noise((8, 7), 12)).save(tmp_path / "m")
    stored = read_model(tmp_path / "m")
    for array in np.full_like(stored.arrays[name], np.inf), np.ones(5), np.ones((), int)[None]:
        write_model(tmp_path / "m", replace(stored, arrays={**stored.arrays, name: array}), overwrite=True)
        with pytest.raises(pyrecon.InputError, match="damaged"):
            pyrecon.load_model(tmp_path / "m")


def test_the_command_line_fits_and_applies_a_basis(flow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("training.npy", flow[0][..., :80])
    np.save("new.npy", with_gaps(flow[0][..., 80:]))
    for line in (
        "train training.npy --method basis -o flow.basis",
        "repair new.npy --model flow.basis -o out.npy --std std.npy --report out.html",
    ):
        outcome = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
    expected = pyrecon.load_model("flow.basis").repair(np.load("new.npy"))
    np.testing.assert_array_equal(np.load("out.npy"), expected.data)
    np.testing.assert_array_equal(np.load("std.npy"), expected.std)
