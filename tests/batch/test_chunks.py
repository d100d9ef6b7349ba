import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from upscaling_flows import eddies

import pyrecon
from pyrecon.files import unread
from pyrecon.memory import as_bytes


def chunked_and_whole(run, line, memory, ending):
    """Both outputs as they are read back."""
    chunked = json.loads(run(f"{line} -o chunked.{ending} --memory {memory} --json").stdout)
    whole = json.loads(run(f"{line} -o whole.{ending} --json").stdout)
    assert chunked["chunks"] > 2 and "chunks" not in whole
    assert any("cost accuracy" in text for text in chunked["warnings"]) == (chunked["method"] == "auto")
    assert (chunked["shape"], chunked["filled"]) == (whole["shape"], whole["filled"])
    return [pyrecon.read(f"{name}.{ending}").load() for name in ("chunked", "whole")]


@pytest.mark.parametrize("ending", ["nc", "zarr", "h5"])
def test_linear_repair_is_the_same_in_chunks(run, long_flow, memory_for, ending):
    """Also where a patch is lost for whole chunks, and in a run of missing snapshots that is longer than one."""
    _, gappy = long_flow
    pyrecon.write(f"gappy.{ending}", gappy)
    memory = memory_for(32, gappy, method="linear")
    chunked, whole = chunked_and_whole(run, f"repair gappy.{ending} --method linear", memory, ending)
    xr.testing.assert_allclose(chunked, whole, atol=1e-5)
    xr.testing.assert_identical(chunked.u.where(gappy.u.notnull()), gappy.u)
    assert chunked.u.isnull().sum() == 25 * 150 and chunked.attrs == whole.attrs and chunked.u_filled.dtype == bool


@pytest.mark.parametrize("kind", ["npy", "fortran.npy", "contiguous.h5", "compressed.h5", "zarr"])
def test_plain_arrays_of_integers_with_a_marker(run, long_flow, memory_for, monkeypatch, kind):
    monkeypatch.setattr(unread, "_MAPPED_BYTES", 20_000)
    values = (1000 * long_flow[1][["u", "v"]].to_dataarray()).fillna(-9999).values.astype("i2").transpose(0, 3, 2, 1)
    if kind.endswith("npy"):
        np.save(f"a.{kind}", np.array(values, order="F" if "fortran" in kind else "C"))
    elif kind == "zarr":
        zarr.save_array("a.zarr", values)
    else:
        with h5py.File(f"a.{kind}", "w") as file:
            file.create_dataset("flow", data=values, compression="gzip" if "compressed" in kind else None)
    memory = memory_for(40, long_flow[1], method="linear")
    line = f"repair a.{kind} --method linear --missing -9999"
    xr.testing.assert_allclose(*chunked_and_whole(run, line, memory, "npy"), atol=0.01)


def test_upscaling_in_space_and_time_around_a_moving_body(run, long_flow, memory_for):
    truth, solid = long_flow[0], np.zeros((448, 33, 41), bool)
    for time, snapshot in enumerate(solid):
        snapshot[10:16, time // 20 : time // 20 + 6] = True
    truth.to_netcdf("coarse.nc")
    np.save("solid.npy", solid)
    memory = memory_for(50, truth, pyrecon.upscale, method="linear", factor=2, time_factor=3)
    line = "upscale coarse.nc --method linear --factor 2 --time-factor 3 --solid solid.npy"
    chunked, whole = chunked_and_whole(run, line, memory, "nc")
    assert abs(chunked.time.values - whole.time.values).max() < np.timedelta64(1, "us")
    xr.testing.assert_allclose(chunked.drop_vars("time"), whole.drop_vars("time"), atol=1e-5)
    np.testing.assert_array_equal(chunked.u.isnull()[:, 1::2], solid[:, 1::2])


@pytest.mark.parametrize("task", ["repair", "upscale"])
def test_the_default_loses_little_and_shows_no_seams(run, memory_for, task):
    rng = np.random.default_rng(0)
    truth = (eddies((33, 29), 600, drift=0.5, size=3, count=400) + rng.normal(0, 0.03, (2, 33, 29, 600))).astype("f4")
    repairs = task == "repair"
    np.save("a.npy", np.where(rng.random(truth.shape[1:]) < 0.3, np.nan, truth) if repairs else truth[:, ::2, ::2])
    options = {} if repairs else {"factor": 2}
    memory = memory_for(220, pyrecon.read("a.npy"), getattr(pyrecon, task), **options)
    chunked_and_whole(run, "repair a.npy" if repairs else "upscale a.npy --factor 2", memory, "npy")
    chunked, whole = (np.mean((np.load(f"{name}.npy") - truth) ** 2, axis=(0, 1, 2)) for name in ("chunked", "whole"))
    assert np.sqrt(chunked.sum() / whole.sum()) < 1.05
    assert np.sqrt(chunked / whole).max() < 1.2


def test_uncertainty_is_written_alongside(run, long_flow, memory_for):
    gappy = long_flow[1].isel(time=slice(90))
    gappy.to_netcdf("a.nc")
    memory = memory_for(55, gappy, members=1, method="linear")
    run(f"repair a.nc -o b.nc --std std.zarr --method linear --memory {memory}")
    filled, std = xr.load_dataset("b.nc").u_filled, xr.open_zarr("std.zarr").u
    xr.testing.assert_equal(std > 0, filled)


def test_dask_in_and_dask_out(long_flow, memory_for):
    _, gappy = long_flow
    expected, lazy = pyrecon.repair(gappy, "linear"), gappy.chunk(time=7)
    result = pyrecon.in_chunks(pyrecon.repair, lazy, method="linear", memory=memory_for(50, lazy, method="linear"))
    assert len(result.data.u.chunks[0]) > 2
    xr.testing.assert_allclose(result.data.compute(), expected.data, atol=1e-5)
    xr.testing.assert_equal(result.filled.compute(), expected.filled)
    xr.testing.assert_equal(result.solid.compute(), expected.solid)
    assert result.summary()["filled"] == expected.summary()["filled"]

    fine = pyrecon.upscale(lazy.u, 2, "cubic", time_factor=2).data
    assert fine.chunks
    xr.testing.assert_identical(fine.compute(), pyrecon.upscale(gappy.u, 2, "cubic", time_factor=2).data)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("-o b.mat", "use .npy .nc"),
        ("-o b.nc --report b.html", "leave them out"),
        ("-o b.nc --memory 100MB", "even chunk by chunk"),
        ("-o b.nc --memory lots", "as in 2GB"),
    ],
)
def test_refusals(run, long_flow, memory_for, options, advice):
    long_flow[1].to_netcdf("a.nc")
    assert advice in run(f"repair a.nc --memory {memory_for(100, long_flow[1])} {options}", 1).stderr
    assert [path.name for path in Path().iterdir()] == ["a.nc"]


def test_sizes_of_memory():
    assert [as_bytes(size) for size in ("2GB", "1.5 gib", "800M", 4096)] == [2 * 10**9, 3 * 2**29, 8 * 10**8, 4096]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_file_larger_than_the_limit_stays_under_it():
    field = np.lib.format.open_memmap("a.npy", "w+", np.float32, (2, 128, 128, 3600))
    field[...] = np.arange(3600, dtype=np.float32)
    field[:, 50, 60, ::2] = np.nan
    del field
    script = "import atexit, pathlib, pyrecon.cli.main as cli\n"
    script += "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text())); cli.main()"
    arguments = ["repair", "a.npy", "-o", "b.npy", "--method", "linear", "--memory", "450MB"]
    printed = subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True, text=True)
    assert 1024 * int(printed.stdout.partition("VmHWM:")[2].split()[0]) < 450e6 < Path("a.npy").stat().st_size
    np.testing.assert_allclose(np.load("b.npy", mmap_mode="r")[1, 50, 60], np.arange(3600), rtol=1e-6)
    for name in ("a.npy", "b.npy"):
        Path(name).unlink()
