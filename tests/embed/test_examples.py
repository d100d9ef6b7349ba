"""The examples, built against the library in each way that it can be had."""

import shutil
import sys
import sysconfig

import numpy as np
import pybind11
import pytest
from native_build import CMAKE, ROOT, build, cmake_dir, run

STRICT = "-Wall -Wextra -Wpedantic -Werror"


@pytest.fixture(scope="module", params=["wheel", "installed"])
def package(request, tmp_path_factory):
    if request.param == "wheel":
        return {"pyrecon_DIR": cmake_dir()}
    folder = tmp_path_factory.mktemp("package")
    run(CMAKE, "--install", build(".", folder / "build"), "--prefix", folder / "first")
    shutil.rmtree(folder / "build")
    return {"CMAKE_PREFIX_PATH": (folder / "first").rename(folder / "moved")}


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    """Shared by both packages, so that the basis is fitted once."""
    return tmp_path_factory.mktemp("solver")


def test_the_solver_matches_python(package, workplace, tmp_path):
    solver = build("examples/cpp", tmp_path, CMAKE_CXX_FLAGS=STRICT, **package) / "solver"
    if not (workplace / "flow.basis").exists():
        run(solver, "record", cwd=workplace)
        run(sys.executable, ROOT / "examples/cpp/fit.py", cwd=workplace)
    misfits = [float(line.split()[-1]) for line in run(solver, "repair", cwd=workplace).splitlines()]
    assert len(misfits) == 5 and max(misfits) < 0.05
    assert "agree on 50 steps" in run(sys.executable, ROOT / "examples/cpp/compare.py", cwd=workplace)


def test_the_c_example(package, tmp_path):
    program = build("examples/c", tmp_path, CMAKE_C_FLAGS=f"-std=c99 {STRICT}", **package) / "upscale"
    first, *rows = run(program).splitlines()
    assert first == "filled 1 of 20"
    np.testing.assert_allclose(np.loadtxt(rows), np.arange(9) + 5 * np.arange(7)[:, None])


@pytest.mark.skipif(not sysconfig.get_config_var("Py_ENABLE_SHARED"), reason="this Python has no library to embed")
def test_the_embedded_interpreter(tmp_path):
    build("examples/embedded", tmp_path, Python_EXECUTABLE=sys.executable, pybind11_DIR=pybind11.get_cmake_dir())
    output = run(tmp_path / "embedded", cwd=tmp_path)
    assert "shared with Python: yes" in output
    assert float(output.split("RMS error:")[1]) < 0.02
