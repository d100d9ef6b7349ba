"""Files of format 1 keep opening. Commit 2f364bd wrote those in format_1/, and the results that it got from them."""

from pathlib import Path

import numpy as np
import pytest

import pyrecon

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["basis", "linear_upscaler", "linear_upscaler_cells", "upscaler", "twin_decoder"])
def test_an_old_file_gives_its_old_results(name, tmp_path):
    model = pyrecon.load_model(FOLDER / f"{name}.model")
    model.save(tmp_path / "again")
    with np.load(FOLDER / "results.npz") as stored:
        given, data, std = (stored[f"{name}.{part}"] for part in ("input", "data", "std"))
    for opened in (model, pyrecon.load_model(tmp_path / "again")):
        result = opened.repair(given) if name == "basis" else opened.upscale(given)
        np.testing.assert_allclose(result.data, data, atol=2e-5)
        np.testing.assert_allclose(result.std, std, rtol=1e-4)
