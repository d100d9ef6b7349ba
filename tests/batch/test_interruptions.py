"""Real processes, stopped while they write."""

import json
import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import pyrecon

BATCH = "batch repair runs -o out --method linear --workers 2 --json"
COUNT = 8


@pytest.fixture
def expected(save_gappy):
    fields = [save_gappy(f"runs/{number}.npy", (2, 64, 64, 200), number) for number in range(COUNT)]
    return {f"{number}.npy": pyrecon.repair(field, "linear").data for number, field in enumerate(fields)}


@pytest.fixture
def caught_writing(start, wait_for, expected):
    """The batch, and a worker that is frozen with an unfinished output open, after another file has been finished."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it, as would the batch
    batch = start(f"pyrecon {BATCH}")

    def frozen_writer():
        assert batch.poll() is None, "no worker was caught writing"
        if list(Path("out").glob("*.npy")) and list(Path("out").glob(".pyrecon-*/draft.npy")):
            for worker in batch.children():
                worker.suspend()
                wait_for(lambda worker=worker: worker.status() == psutil.STATUS_STOPPED)
                if any(file.path.endswith("draft.npy") for file in worker.open_files()):
                    return worker
                worker.resume()
        return None

    return batch, wait_for(frozen_writer)


def finished(expected):
    """The names of the visible outputs, which must be whole."""
    names = {path.name for path in Path("out").iterdir() if path.name[0] != "."}
    for name in names:
        np.testing.assert_array_equal(np.load(f"out/{name}"), expected[name])
    return names


def drafts():
    return list(Path("out").glob(".pyrecon-*"))


def check_resumes(run, expected):
    before = finished(expected)
    assert 0 < len(before) < COUNT
    files = json.loads(run(BATCH).stdout)["files"]
    skipped = {Path(file["output"]).name for file in files if file["status"] == "skipped"}
    # The other worker may have been stopped between a file and its record.
    assert skipped <= before and len(skipped) >= len(before) - 1
    assert finished(expected) == set(expected) and not drafts()


def test_a_killed_worker_fails_its_file_alone(run, expected, caught_writing):
    batch, worker = caught_writing
    worker.kill()
    _, errors = batch.communicate()
    (lost,) = set(expected) - finished(expected)
    assert batch.returncode == 1 and f"runs/{lost} failed: its worker was stopped" in errors and not drafts()
    check_resumes(run, expected)


def test_ctrl_c(run, expected, caught_writing):
    batch, worker = caught_writing
    os.killpg(batch.pid, signal.SIGINT)
    _, errors = batch.communicate()
    assert batch.returncode == 130 and "resumes" in errors and "Traceback" not in errors
    assert not worker.is_running() and not drafts()
    check_resumes(run, expected)


def test_kill_9_of_everything(run, expected, caught_writing):
    batch, _ = caught_writing
    os.killpg(batch.pid, signal.SIGKILL)
    batch.communicate()
    assert drafts()
    check_resumes(run, expected)


def test_workers_end_with_a_killed_parent(run, expected, caught_writing):
    batch, worker = caught_writing
    batch.kill()
    with suppress(psutil.NoSuchProcess):
        worker.resume()
    # The workers hold the parent's standard error open for as long as they live.
    assert "Traceback" not in batch.communicate(timeout=60)[1]
    check_resumes(run, expected)


@pytest.mark.parametrize("ending", ["npy", "nc"])
def test_no_room_to_write(run, start, save_gappy, ending):
    save_gappy("runs/small.npy")
    save_gappy("runs/large.npy", (2, 64, 64, 200))
    line = f"{BATCH} --format {ending} --workers 1"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        batch = start(f"pyrecon {line}")  # inherits the limit
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    _, errors = batch.communicate()
    assert batch.returncode == 1 and "large.npy failed" in errors and "cannot be written" in errors
    assert sorted(path.name for path in Path("out").iterdir()) == [".pyrecon", f"small.{ending}"]
    assert [file["status"] for file in json.loads(run(line).stdout)["files"]] == ["done", "skipped"]
