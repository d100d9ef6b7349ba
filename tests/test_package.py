"""The distribution: its version and its extras."""

import re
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


@pytest.mark.parametrize("module", ["flax", "optax"])
def test_the_twin_decoder_names_its_missing_extra(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pyrecon.InputError, match=f"pip install .*{module}"):
        pyrecon.train(np.ones((9, 9, 20)), 2, "twin_decoder")


def test_zarr_names_its_missing_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(pyrecon.InputError, match="pip install zarr"):
        pyrecon.write(tmp_path / "out.zarr", np.ones((3, 3, 3)))
    assert not any(tmp_path.iterdir())
