from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import pyrecon

LINEAR = "repair gappy.nc --method linear"


def test_output_is_the_librarys_result_with_its_record(run, wave):
    truth, gappy = wave
    summary = run(f"{LINEAR} -o out.nc --truth truth.nc --report out.html --json")
    written = xr.load_dataset("out.nc")
    xr.testing.assert_identical(written.u, pyrecon.repair(gappy, "linear").data.u)
    assert_array_equal(written.v_filled, gappy.v.isnull())
    error = (written[["u", "v"]] - truth).to_dataarray()
    assert summary["rrmse"] == pytest.approx(np.linalg.norm(error) / np.linalg.norm(truth.to_dataarray()))
    assert summary["filled"] == 2 * gappy.u.isnull().sum()
    assert "Error against the truth" in Path("out.html").read_text()


def test_options_reach_the_loop_and_a_stop_is_reported(run, wave):
    summary = run("repair gappy.nc -o out.npy --denoised model.npy --method svd --rank 2 --max-iter 2 --tol 0 --json")
    assert (summary["rank"], summary["converged"]) == (2, False)
    assert "--max-iter" in summary["warnings"][0]
    model = np.load("model.npy")
    assert model.shape == np.load("out.npy").shape == (2, 12, 9, 13)
    assert not np.allclose(model, np.load("out.npy"))


def test_files_from_a_shells_glob_are_in_natural_order(run):
    for number in (1, 2, 10):
        np.save(f"{number}.npy", np.full((4, 5), float(number)))
    run("repair 1.npy 10.npy 2.npy --method linear -o out.npy")
    assert_array_equal(np.load("out.npy")[0, 0], [1, 2, 10])


def test_markers_axes_coordinates_and_solids(run):
    x = np.array([0, 1, 3, 7, 8.0])
    truth = np.broadcast_to(1 + x, (3, 4, 5))
    gappy, body = truth.copy(), np.zeros((4, 5), bool)
    gappy[1, 1:3, 2] = gappy[:, 0, 0] = -999
    body[0, 0] = True
    np.save("in.npy", gappy)
    np.save("body.npy", body)
    np.savetxt("x.txt", x)
    run("repair in.npy -o out.npy --method linear --axes tyx --missing -999 --coords x=x.txt --solid body.npy")
    assert_allclose(np.load("out.npy"), np.where(body, np.nan, truth))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("repair absent.nc -o out.nc", "absent.nc: no file"),
        ("repair cut.nc -o out.nc", "cut.nc: truncated"),
        ("repair empty.npy -o out.nc", "empty.npy: nothing is measured"),
        (f"{LINEAR} -o truth.nc", "--overwrite"),
        (f"{LINEAR} -o out.xyz", "out.xyz: the ending"),
        (f"{LINEAR} -o nowhere/out.nc", "does not exist"),
        (f"{LINEAR} -o out.nc --std ./out.nc", "same name"),
        (f"{LINEAR} -o out.nc --report truth.nc --overwrite", ".html"),
        (f"{LINEAR} -o out.nc --var w", "no variable 'w'"),
        (f"{LINEAR} -o out.nc --truth empty.npy", "the truth has shape"),
        (f"{LINEAR} -o out.nc --coords x=empty.npy", "13 points"),
        ("repair gappy.nc -o out.nc --model truth.nc", "truth.nc"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(run, wave, line, cause):
    Path("cut.nc").write_bytes(Path("gappy.nc").read_bytes()[:3000])
    np.save("empty.npy", np.full((4, 4, 4), np.nan))
    before = {path: path.read_bytes() for path in Path().glob("*.*") if path.is_file()}
    outcome = run(line, succeeds=False)
    assert cause in outcome.stderr
    assert outcome.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().glob("*.*") if path.is_file()} == before


def test_the_advice_for_infinities_works(run):
    np.save("in.npy", np.where(np.eye(5), -np.inf, 2.0))
    line = "repair in.npy -o out.npy --method linear"
    advice = run(line, succeeds=False).stderr.partition("use ")[2]
    run(f"{line} {advice}")
    assert_allclose(np.load("out.npy"), 2)


def test_a_saved_basis_repairs_and_gives_its_uncertainty(run, wave):
    truth, gappy = wave
    basis = pyrecon.fit_basis(truth, rank=2)
    basis.save("wave.basis")
    assert run("repair gappy.nc --model wave.basis -o out.nc --std std.nc --truth truth.nc --json")["gap_error"] < 0.01
    assert_allclose(xr.load_dataset("std.nc").v, basis.repair(gappy).std.v)
    assert "--rank" in run("repair gappy.nc --model wave.basis --rank 3 -o b.nc", succeeds=False).stderr
