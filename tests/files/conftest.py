import numpy as np
import pytest
import xarray as xr

from pyrecon.errors import InputError
from pyrecon.files.reading import read


@pytest.fixture
def flow():
    """A small labelled series, time first, with one gap."""
    u, v, p = np.random.default_rng(0).normal(size=(3, 2, 3, 4)).astype("f4")
    u[0, 1, 2] = np.nan
    dims = ("time", "y", "x")
    return xr.Dataset(
        {"u": (dims, u, {"units": "m/s"}), "v": (dims, v, {"units": "m/s"}), "p": (dims, p)},
        {
            "time": np.array(["2024-01-01", "2024-01-02"], "M8[ns]"),
            "y": ("y", [0.0, 1.0, 3.0], {"units": "mm"}),
            "x": [0.5, 1.0, 1.5, 2.0],
        },
        {"title": "a wake"},
    )


@pytest.fixture
def text_file(tmp_path):
    def save(text, name="field.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def refusal():
    """The message with which `read` refuses, checked to be one line that names the culprit."""

    def message(source, culprit=None, **options):
        with pytest.raises(InputError) as caught:
            read(source, **options)
        text = str(caught.value)
        assert "\n" not in text
        assert text.startswith(f"{culprit or source}: ")
        return text.removeprefix(f"{culprit or source}: ")

    return message
