"""A real scheduler and two workers on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from distributed import Client

import pyrecon


@pytest.fixture
def cluster(start, wait_for, tmp_path):
    """A client and the worker processes, which run in another folder."""
    (tmp_path / "elsewhere").mkdir()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "elsewhere"}
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json"
    start(f"distributed.cli.dask_scheduler --port 0 {local}", **quiet)
    workers = [start(f"distributed.cli.dask_worker --no-nanny --nthreads 1 {local}", **quiet) for _ in range(2)]
    wait_for(Path("elsewhere/scheduler.json").exists)
    with Client(scheduler_file="elsewhere/scheduler.json", set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_batch_outlives_a_killed_worker(cluster, start, wait_for, save_gappy):
    client, workers = cluster
    fields = [save_gappy(f"runs/{number}.npy", (2, 64, 64, 100), number) for number in range(12)]
    Path("runs/bad.npy").write_text("no array")
    batch = start(f"pyrecon batch repair runs -o out --method linear --json --scheduler {client.scheduler.address}")
    wait_for(lambda: workers[0].children() and list(Path("out").glob("*.npy")))
    workers[0].kill()
    assert len(list(Path("out").glob("*.npy"))) < len(fields)
    summary = json.loads(batch.communicate()[0])
    assert (batch.returncode, summary["done"], summary["failed"]) == (1, len(fields), 1)
    for number, field in enumerate(fields):
        np.testing.assert_array_equal(np.load(f"out/{number}.npy"), pyrecon.repair(field, "linear").data)
    assert not list(Path("out").glob(".pyrecon-*")) and not workers[1].children()

    Path("runs/bad.npy").unlink()
    save_gappy("runs/0.npy")
    result = pyrecon.batch.repair("runs", "out", method="linear", client=client)
    assert [file.status for file in result.files] == ["done"] + ["skipped"] * 11


def test_chunks_outlive_a_killed_worker(cluster, run, long_flow, memory_for):
    (client, workers), (truth, gappy) = cluster, long_flow
    expected = pyrecon.repair(gappy, "linear").data
    memory = memory_for(32, gappy, method="linear")
    gappy.to_netcdf("gappy.nc")
    run(f"repair gappy.nc -o a.zarr --method linear --memory {memory} --scheduler {client.scheduler.address}")
    xr.testing.assert_allclose(xr.open_zarr("a.zarr")[["u", "v"]], expected[["u", "v"]])
    assert all(worker.memory_info().rss > 2e8 for worker in workers), "the chunks were not computed there"

    basis = pyrecon.fit_basis(truth, rank=6)
    result = pyrecon.in_chunks(basis.repair, gappy.chunk(time=20), client=client)
    pyrecon.write("basis.nc", result)
    xr.testing.assert_allclose(xr.load_dataset("basis.nc").u, basis.repair(gappy).data.u)

    model, coarse = pyrecon.train(truth, factor=2, method="linear"), truth.isel(x=slice(0, 21, 2), y=slice(0, 17, 2))
    pyrecon.write("model.mat", pyrecon.in_chunks(model.upscale, coarse, client=client))
    np.testing.assert_allclose(pyrecon.read("model.mat").u, model.upscale(coarse).data.u, atol=1e-5)

    def kill_one(step):
        if (step.stage, step.iteration) == ("Chunks", 2):
            workers[0].kill()

    lazy = gappy.chunk(time=20)
    memory = memory_for(32, lazy, method="linear")
    pyrecon.write(
        "b.nc",
        pyrecon.in_chunks(pyrecon.repair, lazy, method="linear", memory=memory, client=client, callback=kill_one),
    )
    assert workers[0].wait(10) != 0
    xr.testing.assert_allclose(xr.load_dataset("b.nc")[["u", "v"]], expected[["u", "v"]])


def test_without_dask_the_install_command_is_given(run, save_gappy, monkeypatch):
    save_gappy("a.npy")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'dask[distributed]" in run("batch repair a.npy -o out --scheduler tcp://127.0.0.1:0", 1).stderr
