import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from upscaling_flows import every, wake

import pyrecon
from pyrecon.api.model_file import read_model, write_model
from pyrecon.cli.main import main

WAKE = wake().astype("f4")
COARSE = every(WAKE, 4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "cache"))
    np.save("fine.npy", WAKE)
    np.save("coarse.npy", COARSE)


def run(line, succeeds=True):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result.stdout if succeeds else result.stderr


def test_a_new_process_gives_the_same_output():
    options = {"auto": {"time_factor": 2}, "linear": {}, "twin_decoder": {"epochs": 3}}
    models = {method: pyrecon.train(WAKE, 4, method, **more) for method, more in options.items()}
    for method, model in models.items():
        model.save(method)
    code = f"""import numpy as np, pyrecon
for name in {list(models)}: np.save(name, pyrecon.load_model(name).upscale(np.load('coarse.npy')).data)"""
    subprocess.run([sys.executable, "-c", code], check=True)
    for method, model in models.items():
        assert np.array_equal(np.load(f"{method}.npy"), model.upscale(COARSE).data)
        assert str(pyrecon.load_model(method)) == str(model)


@pytest.mark.parametrize("name", ["groups", "taps", "weights", "local", "grid", "sources"])
def test_arrays_that_do_not_fit_are_refused(name):
    pyrecon.train(WAKE, 4, "linear").save("model")
    stored = read_model("model")
    array = stored.arrays[name]
    wrong = array[:-1] if array.dtype.kind == "f" else array + array.dtype.type(1000)
    write_model("bad", replace(stored, arrays={**stored.arrays, name: wrong}))
    with pytest.raises(pyrecon.InputError, match="damaged"):
        pyrecon.load_model("bad")


def test_another_grid_is_refused():
    with pytest.raises(pyrecon.InputError, match=r"takes 2 components on 7×5 .* has shape \(2, 13, 9, 60\)"):
        pyrecon.train(WAKE, 4).upscale(every(WAKE, 2))


def test_the_commands_train_and_upscale(tmp_path):
    summary = json.loads(run("train fine.npy --coarse coarse.npy -o wake.model --json --report wake.html"))
    assert summary["test_error"] < 0.1 * summary["cubic_error"]
    assert "Cubic error" in (tmp_path / "wake.html").read_text()
    assert json.loads(run("upscale coarse.npy --model wake.model -o a.nc --truth fine.npy --json"))["rrmse"] < 0.01
    assert "25×9 points" in run("upscale coarse.npy --factor x=4,y=2 --bounds :1.5 -o b.npy --std s.npy")
    assert np.array_equal(np.load("b.npy"), pyrecon.upscale(COARSE, (4, 2), bounds=(None, 1.5)).data)
    assert "leave out --factor" in run("upscale coarse.npy --model wake.model --factor 2 -o c.npy", succeeds=False)
    assert "exists already" in run("train fine.npy --factor 4 -o wake.model", succeeds=False)
    table = run("train fine.npy --factor 4 --method twin_decoder --activation elu,relu --epochs 3 -o twin.model")
    assert table.count("finished") == 2


def test_the_command_fits_a_basis():
    run("train fine.npy --method basis --rank 3 -o basis.model")
    assert pyrecon.load_model("basis.model").rank == 3
    assert "pyrecon repair --model" in run("upscale coarse.npy --model basis.model -o c.npy", succeeds=False)
