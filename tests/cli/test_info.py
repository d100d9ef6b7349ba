import numpy as np


def test_each_kind_of_gap_is_counted(run):
    series = np.random.default_rng(0).normal(size=(20, 16, 12))
    series[:5, :4] = np.nan  # a body
    series[..., 3] = np.nan
    series[10, 10] = np.nan
    series[14:18, 2:5, 7] = np.nan
    series[8, 8, 0] = series[9, 2, 5] = np.nan
    np.save("in.npy", series)
    (facts,) = run("info in.npy --json")["fields"]
    assert facts["gap_kinds"] == {"snapshots": 300, "sensors": 11, "patches": 12, "scattered": 2}
    assert facts["solid_points"] == 20
    assert facts["gap_share"] == 325 / (300 * 12)
    assert run("info in.npy --no-solid --json")["fields"][0]["gap_kinds"]["sensors"] == 21 * 11


def test_several_candidates_are_each_described(run, wave):
    wave[1].rename(u="salt", v="heat").to_netcdf("two.nc")
    fields = run("info two.nc --json")["fields"]
    assert [facts["variables"] for facts in fields] == [["salt"], ["heat"]]
    assert [axis["axis"] for axis in fields[0]["axes"]] == ["t", "y", "x"]
    assert "--var" in run("info two.nc").stdout


def test_a_model_is_described_as_when_it_was_trained(run, wave):
    trained = run("train truth.nc --method basis --rank 2 -o a.model --json")
    assert run("info a.model --json")["rank"] == trained["rank"] == 2
