"""The jobs under examples/python, at a small size."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples" / "python"
SIZES = {"piv_folder": (16, 20), "cloudy_netcdf": (24, 24), "trained_upscaling": (17, 60)}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_an_example_beats_plain_interpolation(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error, interpolated = runpy.run_path(script)["main"](*SIZES[script.stem])
    assert error < 0.6 * interpolated
