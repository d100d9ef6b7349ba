import inspect
import subprocess
import sys

import pytest

import pyrecon
from pyrecon.cli import repair
from pyrecon.cli.main import COMMANDS


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from pyrecon.cli.main import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(COMMANDS) <= set(words)
    assert not {"numpy", "jax", "numba", "xarray", "matplotlib"} & set(words)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example(run, name):
    assert f"pyrecon {name}" in run(f"{name} --help").stdout


def test_repair_offers_what_the_library_does():
    arguments = set(inspect.signature(pyrecon.repair).parameters) - {"data", "callback"}
    assert arguments <= {option.name for option in repair.command.params}
