import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from pyrecon.files.problems import FileWarning
from pyrecon.files.reading import read
from pyrecon.files.sources import in_natural_order
from pyrecon.files.text import long_series


def snapshot(value, frame=None, xs=(0, 1, 2), unit="m"):
    head = "" if frame is None else f"PIVlab\r\nFRAME: {frame}, filenames: a & b\r\n"
    return f"{head}x [{unit}],y,u,v\r\n" + "".join(f"{x},{y},{value},{x + 1}\r\n" for x in xs for y in (1, 0))


@pytest.fixture(params=["general", "compiled"])
def either_reader(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(long_series, "FEWEST_FILES", 2)


@pytest.mark.usefixtures("either_reader")
class TestTextSeries:
    def test_natural_order(self, tmp_path, text_file):
        for number in (10, 2, 1):
            text_file(snapshot(number), f"run{number}.txt")
        for source in (tmp_path, tmp_path / "run*.txt"):
            assert read(source).u.values[0, 0].tolist() == [1, 2, 10]

    def test_frames_inside_the_files_outrank_names_and_duplicates_are_reported(self, tmp_path, text_file):
        for number, frame in enumerate((12, 11, 9, 11), 1):
            text_file(snapshot(number, frame), f"{number}.txt")
        with pytest.warns(FileWarning, match=r"4\.txt: duplicate of the time 11.0 in 2\.txt"):
            field = read(tmp_path)
        assert field.time.values.tolist() == [9, 11, 12]
        assert field.u.values[0, 0].tolist() == [3, 2, 1]

    def test_a_copied_file_is_reported(self, text_file):
        with pytest.warns(FileWarning, match=r"b\.txt: duplicate of the values in a\.txt"):
            read([text_file(snapshot(1), name) for name in ("a.txt", "b.txt")])

    @pytest.mark.parametrize(
        ("odd", "cause"),
        [
            (snapshot(2, xs=(0, 1)), "grid"),
            (snapshot(2, xs=(1, 2, 3)), "grid"),
            (snapshot(2, unit="mm"), "units"),
            (snapshot(2)[:-5], "truncated"),
            (snapshot("2e"), "'2e'"),
            (snapshot(2) + "\0", "binary"),
        ],
    )
    def test_the_odd_file_is_named(self, tmp_path, text_file, refusal, odd, cause):
        text_file(snapshot(1), "1.txt")
        text_file(snapshot(3), "3.txt")
        assert cause in refusal(tmp_path, text_file(odd, "2.txt"))


@pytest.mark.filterwarnings("ignore:.*duplicate")
def test_the_scanner_converts_exactly_or_gives_up(text_file, monkeypatch):
    monkeypatch.setattr(long_series, "FEWEST_FILES", 2)
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=60) * 10.0 ** rng.integers(-6, 6, 60)
    texts = ["NaN", "-0", ".5", "7.", *(form % n for n in numbers for form in ("%.4e", "%f", "%.14G"))]
    if sys.platform == "linux":  # elsewhere the C++ library may lack the conversion of long numbers
        texts += ["1e-300", *(f"{n:.18e}" for n in numbers), *map(str, numbers)]
    paths = [text_file(snapshot(text), f"{index}.txt") for index, text in enumerate(texts)]
    assert_array_equal(long_series.read_long_series(paths).u[0, 0], [float(text) for text in texts])
    assert long_series.read_long_series([paths[1], text_file(snapshot("1e999"))]) is None


def test_netcdf_files_join_along_their_time(tmp_path, flow):
    flow["depth"] = flow.p[0].drop_vars("time") > 0
    flow.isel(time=[1]).to_netcdf(tmp_path / "a.nc")
    flow.isel(time=[0]).to_netcdf(tmp_path / "b.nc")
    xr.testing.assert_identical(read(tmp_path), flow)


def test_array_files_are_snapshots(tmp_path):
    series = np.random.default_rng(0).normal(size=(2, 4, 5, 3))
    for step in range(3):
        np.save(tmp_path / f"{step}.npy", series[..., step])
    assert_array_equal(read(tmp_path).v, series[1])
    assert read(tmp_path, axes="tcyx").v.dims == ("time", "y", "x")


def test_sources_that_name_no_series(tmp_path, text_file, refusal):
    assert "no file" in refusal(tmp_path)
    assert "no file" in refusal(tmp_path / "*.vec")
    assert "ending" in refusal(text_file("a", "a.vc7"))
    text_file("a", "a.txt")
    text_file("a", "a.csv")
    assert "glob" in refusal(tmp_path)


@pytest.mark.parametrize(
    "numbers", [["0", "0.05", "0.1", "0.125", "0.5", "1", "10.5"], ["1.2", "1.9", "1.10", "2.1"], ["0.50", "10.00"]]
)
def test_times_and_counters_in_names(numbers):
    names = [f"v1.10/u_{number}.dat" for number in numbers]
    assert in_natural_order(names[::-1]) == names


def test_a_series_too_large_for_memory_is_refused_at_its_first_file(tmp_path, monkeypatch, refusal):
    np.save(tmp_path / "0.npy", np.ones((10, 10)))
    (tmp_path / "1.npy").touch()
    monkeypatch.setattr("pyrecon.files.problems.free_memory", lambda: 2000)
    assert "memory" in refusal(tmp_path, tmp_path / "0.npy")


def test_a_long_series_is_read_without_importing_dask_arrays(tmp_path, text_file):
    for number in range(long_series.FEWEST_FILES):
        text_file(snapshot(number + 1, frame=number), f"{number}.txt")
    script = "import sys, pyrecon; pyrecon.read(sys.argv[1]); print('dask.array' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "False"


def test_files_without_a_number_are_no_snapshots_of_a_numbered_folder(tmp_path, text_file):
    for number in (1, 2, 3):
        text_file(snapshot(number), f"f{number}.v3d")
    text_file(snapshot(9), "mean.v3d")
    with pytest.warns(FileWarning, match=r"left out mean\.v3d"):
        assert read(tmp_path).u.values[0, 0].tolist() == [1, 2, 3]
