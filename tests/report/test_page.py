import base64
import io
import re

import numpy as np
import pytest
import xarray as xr
from matplotlib.image import imread

import pyrecon


def pictures(page):
    found = re.findall(r'<img alt="(.*?)" src="data:image/png;base64,(.*?)">', page)
    assert len(found) == len(re.findall(r"\b(?:src|href)=", page))  # nothing is fetched
    assert all(imread(io.BytesIO(base64.b64decode(png))).std() > 0 for _, png in found)
    return " ".join(title for title, _ in found)


def test_a_page_with_truth_has_every_plot(volume, tmp_path):
    pyrecon.write_report(tmp_path / "r.html", *volume, curves={"training": [3, 2, 1]})
    titles = pictures((tmp_path / "r.html").read_text())
    for title in (
        "per snapshot",
        "density",
        "Truth",
        "Absolute error",
        "along x",
        "along time",
        "Singular",
        "Training",
    ):
        assert title in titles
    with pytest.raises(pyrecon.InputError, match="exists"):
        pyrecon.write_report(tmp_path / "r.html", *volume)


def test_names_stay_text(tmp_path):
    name = r"<script>$\nonsense$"
    values = np.where(np.eye(4), np.nan, np.arange(4.0))
    field = xr.DataArray(values, dims=("y", "x"), name=name, attrs={"units": '"><b>$_$'})
    pyrecon.write_report(tmp_path / "r.html", pyrecon.repair(field, "linear"), title=name, facts={name: name})
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>", page)
    assert "Measured" in pictures(page)


@pytest.mark.parametrize("shape", [(9, 12), (1, 9, 1, 8)])
def test_a_constant_field_without_gaps_on_one_space_axis(tmp_path, shape):
    pyrecon.write_report(tmp_path / "r.html", pyrecon.repair(np.zeros(shape), "linear"), np.zeros(shape))
    assert "Absolute error" in pictures((tmp_path / "r.html").read_text())


def test_without_a_truth_the_expected_error_has_units_and_a_map(volume, tmp_path):
    result = volume[0]
    pyrecon.write_report(tmp_path / "r.html", result)
    page = (tmp_path / "r.html").read_text()
    assert f"{result.expected_error[1]:.3g} m/s" in page
    assert "Uncertainty" in pictures(page)
