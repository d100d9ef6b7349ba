"""The distribution: its version, its extras, and a home that cannot be written."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import pyrecon

ROOT = Path(__file__).parents[1]


def test_python_and_cmake_state_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    native = re.search(r"project\(pyrecon VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert project["version"] == native == pyrecon.__version__


@pytest.mark.parametrize("module", ["flax.nnx", "optax"])
def test_the_twin_decoder_names_its_missing_extra(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pyrecon.InputError, match=r"pip install .*flax.*optax"):
        pyrecon.train(np.ones((9, 9, 20)), 2, "twin_decoder")


def test_zarr_names_its_missing_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(pyrecon.InputError, match=r"pip install .zarr"):
        pyrecon.write(tmp_path / "out.zarr", np.ones((3, 3, 3)))
    assert not any(tmp_path.iterdir())


def test_a_command_is_silent_without_a_place_for_its_cache(tmp_path):
    (tmp_path / "home").touch()  # nothing can be made below a file, not even by root
    np.save(tmp_path / "in.npy", np.where(np.eye(6)[..., None], np.nan, np.arange(8.0)))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_COMP", "XDG_"))}
    command = [sys.executable, "-m", "pyrecon", "repair", "in.npy", "--method", "svd", "--rank", "1", "-o", "out.npy"]
    done = subprocess.run(command, cwd=tmp_path, env=environment | {"HOME": tmp_path / "home"}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
