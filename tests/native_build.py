"""Builds and runs CMake projects with the tools of the test environment."""

import os
import subprocess
import sys
from pathlib import Path

import cmake
import ninja

ROOT = Path(__file__).parents[1]
CMAKE = Path(cmake.CMAKE_BIN_DIR, "cmake")


def run(*command, cwd=None, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def build(source, folder, **settings):
    settings["CMAKE_MAKE_PROGRAM"] = Path(ninja.BIN_DIR, "ninja")
    run(CMAKE, "-S", ROOT / source, "-B", folder, "-G", "Ninja", *(f"-D{name}={to}" for name, to in settings.items()))
    run(CMAKE, "--build", folder)
    return folder


def cmake_dir():
    return Path(run(sys.executable, "-m", "pyrecon", "cmake-dir").strip())
