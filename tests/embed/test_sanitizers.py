"""The C++ tests of native/, with sanitizers on the whole library."""

import platform

import numpy as np
import pytest
from basis_flows import smooth_noise
from native_build import build, run

import pyrecon
from pyrecon.api.model_file import StoredModel, write_model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny = smooth_noise((9, 8), 12, dtype=np.float32)
    tiny[:, 4, 4] = np.nan
    pyrecon.fit_basis(tiny, 3, solid=np.isnan(tiny[0, ..., 0]), coords={"y": 0.1 * np.arange(8)}).save(
        folder / "tiny.basis"
    )
    pyrecon.fit_basis(smooth_noise((131, 67), 16, dtype=np.float32), 7).save(folder / "plane.basis")
    pyrecon.fit_basis(smooth_noise((6, 4, 3), 12, components=1), 2).save(folder / "volume.basis")
    fine = smooth_noise((13, 11), 40, dtype=np.float32)
    fine[:, 4:8, 4:8] = np.nan
    pyrecon.train(fine, factor=2, method="linear", coords={"x": np.arange(13), "y": -np.arange(11)}).save(
        folder / "linear.model"
    )
    pyrecon.train(fine[:, :12, :10], factor=2, method="linear", centering="cell").save(folder / "cells.model")
    write_model(folder / "network.model", StoredModel("twin_decoder", {}))
    return folder


@pytest.fixture(scope="module")
def checked_program(tmp_path_factory):
    flags = "-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_SANITIZE_VECTOR"
    folder = tmp_path_factory.mktemp("address")
    return build("tests/embed/native", folder, CMAKE_BUILD_TYPE="None", CMAKE_CXX_FLAGS=flags) / "native_tests"


@pytest.mark.parametrize("name", ["allocations", "buffers", "errors", "fuzz", "threads"])
def test_memory_and_undefined_behaviour(checked_program, models, name):
    assert run(checked_program, name, cwd=models) == "passed\n"


@pytest.mark.skipif(platform.system() != "Linux", reason="the thread sanitizer is tried on Linux only")
def test_data_races(models, tmp_path):
    flags = "-Og -g1 -fsanitize=thread"
    build("tests/embed/native", tmp_path, CMAKE_BUILD_TYPE="None", CMAKE_CXX_FLAGS=flags, PYRECON_STATIC="ON")
    assert run(tmp_path / "native_tests", "threads", cwd=models) == "passed\n"
