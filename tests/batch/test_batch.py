import json
import os
from pathlib import Path

import numpy as np
import pytest
from upscaling_flows import wake

import pyrecon
from pyrecon.batch.layout import Destination, plan_jobs
from pyrecon.batch.worker import Worker, share_of_cores
from pyrecon.cli import batch, repair, upscale
from pyrecon.jobs import Input, Operation
from pyrecon.kernels.runtime import thread_count

LINEAR = "batch repair runs -o out --method linear --json"


def statuses(outcome):
    return {Path(file["input"]).stem: file["status"] for file in json.loads(outcome.stdout)["files"]}


def outputs(*sources, series=False, **destination):
    jobs = plan_jobs(Operation("repair"), Input(sources), Destination("out", **destination), series)
    return [os.path.relpath(job.output.path, "out") for job in jobs]


def touch(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.touch()


def test_results_are_those_of_single_calls_and_bad_files_fail_alone(run, save_gappy):
    fields = {name: save_gappy(f"{name}/flow.npy", seed=seed) for seed, name in enumerate("ab")}
    Path("c").mkdir()
    Path("c/flow.npy").write_bytes(Path("a/flow.npy").read_bytes()[:500])
    outcome = run("batch repair */flow.npy absent.npy -o out --method linear --std --workers 2", status=1)
    for name, field in fields.items():
        expected = pyrecon.repair(field, "linear")
        np.testing.assert_array_equal(np.load(f"out/{name}/flow.npy"), expected.data)
        np.testing.assert_allclose(np.load(f"out/{name}/flow.std.npy"), expected.std, rtol=1e-4)
    assert "c/flow.npy failed: truncated" in outcome.stderr and "absent.npy failed: no file" in outcome.stderr
    assert "2 done, 0 skipped, 2 failed" in outcome.stdout
    assert not list(Path("out/c").glob("*"))


def test_a_folder_of_text_snapshots_stays_one_series_beside_a_session_file(run):
    touch(*(f"piv/{frame}.txt" for frame in range(5)), "piv/session.mat", "runs/a.nc", "runs/a.txt", "runs/notes.txt")
    assert outputs("piv") == ["piv.nc"]
    assert outputs("runs") == ["a.nc"]


def test_only_what_changed_is_redone(run, save_gappy):
    for name in "abcd":
        save_gappy(f"runs/{name}.npy")
    run(LINEAR)
    assert set(statuses(run(LINEAR)).values()) == {"skipped"}

    changed = save_gappy("runs/a.npy", seed=1)
    Path("out/b.npy").unlink()
    Path("out/c.npy").write_text("the user's own")
    save_gappy("runs/e.npy")
    Path("out/e.npy").write_text("the user's own")
    assert statuses(run(LINEAR, 1)) == {"a": "done", "b": "done", "c": "failed", "d": "skipped", "e": "failed"}
    np.testing.assert_array_equal(np.load("out/a.npy"), pyrecon.repair(changed, "linear").data)
    assert Path("out/c.npy").read_text() == Path("out/e.npy").read_text() == "the user's own"

    assert set(statuses(run(f"{LINEAR} --periodic x --overwrite")).values()) == {"done"}


def test_a_later_batch_does_not_replace_the_result_of_a_namesake(run, save_gappy):
    save_gappy("a/flow.npy")
    save_gappy("b/flow.npy", seed=1)
    run("batch repair a/flow.npy -o out --method linear")
    first = Path("out/flow.npy").read_bytes()
    assert "no result of this input" in run("batch repair b/flow.npy -o out --method linear", 1).stderr
    assert Path("out/flow.npy").read_bytes() == first


def test_python_form_with_a_mask_that_changes(save_gappy):
    field, solid = save_gappy("runs/a.nc"), np.zeros((12, 10), bool)
    for row, status in [(3, "done"), (3, "skipped"), (4, "done")]:
        solid[row] = True
        result = pyrecon.batch.upscale(Path("runs"), "out", factor=2, method="cubic", solid=solid, format="npy")
        assert [file.status for file in result.files] == [status]
    np.testing.assert_array_equal(np.load("out/a.npy"), pyrecon.upscale(field, 2, "cubic", solid=solid).data)


def test_model_truth_and_expected_error(run):
    truth = wake(times=80)
    gappy = np.where(np.random.default_rng(0).random(truth.shape[1:]) < 0.3, np.nan, truth)[..., 60:]
    basis = pyrecon.fit_basis(truth[..., :60], rank=4)
    basis.save("wake.basis")
    for folder, field in [("runs", gappy), ("truth", truth[..., 60:])]:
        Path(folder).mkdir()
        np.save(f"{folder}/a.npy", field)
    table = run("batch repair runs -o out --model wake.basis --truth truth").stdout
    expected = basis.repair(gappy)
    np.testing.assert_allclose(np.load("out/a.npy"), expected.data, atol=1e-9)
    assert f"{expected.expected_error[0]:.3g}" in table and "RRMSE" in table
    assert "leave out --rank" in run("batch repair runs -o out --model wake.basis --rank 3", 1).stderr


@pytest.mark.parametrize("single", [repair.command, upscale.command])
def test_every_option_of_the_single_command_is_taken(single):
    def flags(command):
        return {flag for parameter in command.params for flag in parameter.opts}

    assert flags(single) <= flags(batch.command.commands[single.name])


def test_names_of_the_outputs():
    touch("runs/a/x.npy", "runs/a/x.mat", "runs/b/x.npy", "piv/run.1/1.vec", "piv/run.1/2.vec", "piv/run.2/1.vec")
    assert outputs("runs/*/x.npy") == outputs("runs/a/x.npy", "runs/b/x.npy") == ["a/x.npy", "b/x.npy"]
    assert outputs("runs/*/x.mat") == ["a/x.mat"]
    assert outputs("runs/a") == outputs("runs/a", "runs/a/x.npy") == ["x.mat", "x.npy"]
    assert outputs("runs/a", format="nc") == ["x.mat.nc", "x.npy.nc"]
    assert outputs("runs/*", series=True) == ["a.nc", "b.nc"]
    assert outputs("piv/*") == ["run.1.nc", "run.2.nc"]
    assert outputs("piv/run.1/*") == ["1.nc", "2.nc"]


def test_inputs_are_never_outputs():
    touch("out/x.npy", "y.npy")
    assert outputs("**/*.npy") == ["y.npy"]
    with pytest.raises(pyrecon.InputError, match="would replace the input"):
        outputs("out/x.npy", overwrite=True)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
def test_workers_do_not_share_cores():
    count = thread_count()
    assert [core for slot in range(count) for core in share_of_cores(slot, count)] == sorted(os.sched_getaffinity(0))
    worker = Worker(share_of_cores(0, count))
    try:
        assert (worker.call(thread_count), worker.call(os.getenv, "OPENBLAS_NUM_THREADS")) == (1, "1")
    finally:
        worker.close()
