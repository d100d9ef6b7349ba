"""Series whose grid is cut as well as their time."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from upscaling_flows import eddies

import pyrecon
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.planning import Planner
from pyrecon.api.chunked.tiling import Division
from pyrecon.methods.blocks import plan_blocks
from pyrecon.methods.problem import Grid

pytestmark = pytest.mark.filterwarnings("ignore:chunks of only", "ignore:The data type")


def labelled(values, **coords):
    """Of (component, x, y, time) values, with time first."""
    dims = ("time", "y", "x")
    coords = {"y": np.arange(float(values.shape[2])), "x": np.arange(float(values.shape[1]))} | coords
    return xr.Dataset({name: (dims, part.T.copy()) for name, part in zip("uv", values, strict=False)}, coords)


def tiled(memory_for, operation, data, snapshots, side, **options):
    memory = memory_for(snapshots, data, operation, side=side, **options)
    result = pyrecon.in_chunks(operation, data, memory=memory, **options)
    assert result.run.tiling.cuts_space
    return result


def written(result, ending="nc"):
    pyrecon.write(f"result.{ending}", result, overwrite=True)
    return xr.load_dataset(f"result.{ending}")


def rms(difference):
    return float(np.sqrt((difference[["u", "v"]].to_dataarray() ** 2).mean()))


@pytest.fixture(scope="module")
def flow():
    times = xr.date_range("2020-01-01", periods=12, freq="h")
    return labelled(eddies((61, 47), 12, drift=0.4, size=4, count=300).astype("f4"), time=times)


def test_the_parts_of_an_axis_are_alike_and_cover_it():
    for length, margin, wraps in np.random.default_rng(0).integers([1, 0, 0], [400, 5, 2], (100, 3)).tolist():
        division = Division(length, length, margin, bool(wraps))
        while finer := division.finer():
            assert finer.width < division.width
            division, parts = finer, range(finer.count)
            assert [at for part in parts for at in division.own(part)] == list(range(length))
            for part in parts:
                read, kept = division.read(part), division.kept(part)
                needed = set(range(kept.start - margin, kept.stop + margin))
                assert len(read) == division.width
                assert needed <= set(read) if wraps else needed & set(range(length)) <= set(read) <= set(range(length))


def test_a_large_grid_keeps_long_chunks_in_2_gb_however_long_the_series():
    for snapshots in (1000, 10_000, 100_000):
        blank = xr.Dataset({"u": (("time", "y", "x"), np.broadcast_to(np.float32(0), (snapshots, 2000, 3000)))})
        planner = Planner(Outline(pyrecon.repair, blank, {}))
        tiling = next(tiling for tiling in planner.tilings() if planner.memory_needed(tiling) < 2e9)
        assert tiling.widths[-1] > 300 and planner.is_accurate(tiling)
        assert tiling.waiting_points() < 9 * 2000 * 3000


@pytest.mark.parametrize("ending", ["nc", "zarr"])
def test_a_plane_is_filled_exactly_around_land_that_covers_whole_chunks(flow, memory_for, ending):
    truth = flow.assign(u=0 * flow.u + flow.x + 2 * flow.y, v=0 * flow.v + flow.x - flow.y, depth=flow.x * flow.y)
    truth = truth.assign(gate=("time", np.arange(12)), tag=("x", [f"p{i}" for i in range(61)]), scale=2.5)
    truth = truth.assign_coords(lat=flow.y + 0.1 * flow.x, code=("y", np.array([b"ab"] * 47)))
    land = (flow.x < 30) & (flow.y < 28)
    lost = np.zeros(flow.u.shape, bool)
    lost[:, 31:-1:2, 1:-1:3] = lost[:, 1:-1:3, 33:-1:2] = np.random.default_rng(0).random((12, 1, 1)) < 0.8
    gappy = truth.assign({name: truth[name].where(~land & ~truth.u.copy(data=lost)) for name in "uv"})
    options = {"method": "linear", "variables": ["u", "v"]}
    result, expected = tiled(memory_for, pyrecon.repair, gappy, 12, 20, **options), pyrecon.repair(gappy, **options)
    stored, whole = written(result, ending), written(expected, ending)
    xr.testing.assert_allclose(stored, whole, atol=1e-4)
    xr.testing.assert_allclose(stored.u, truth.u.where(~land).transpose(*stored.u.dims), atol=1e-4)
    assert stored.attrs == whole.attrs and stored.u_filled.dtype == bool
    assert result.summary()["solid"].startswith("840 solid points, inferred")
    assert result.summary()["filled_share"] == expected.summary()["filled_share"]
    xr.testing.assert_equal(result.solid.compute(), expected.solid)
    xr.testing.assert_equal(result.data.compute().u, stored.u)


def test_a_region_that_is_never_measured_is_filled_from_the_whole_grid(flow, memory_for):
    gappy, options = flow.where(flow.x > 30), {"method": "linear", "solid": False}
    memory = memory_for(12, gappy, side=20, **options)
    with pytest.raises(pyrecon.InputError, match="never measured and is not solid"):
        pyrecon.write("a.nc", pyrecon.in_chunks(pyrecon.repair, gappy, memory=memory, **options))
    memory = memory_for(12, gappy, side=40, **options)
    result = pyrecon.in_chunks(pyrecon.repair, gappy, memory=memory, **options)
    xr.testing.assert_allclose(written(result)[["u", "v"]], pyrecon.repair(gappy, **options).data)


@pytest.mark.parametrize(
    "options",
    [
        {"factor": 3},
        {"factor": {"x": 2, "y": 3}, "periodic": "x"},
        {"shape": {"x": 121, "y": 60}},
        {"factor": 2, "centering": "cell"},
    ],
)
def test_linear_upscaling_is_the_same_in_tiles(flow, memory_for, options):
    side = 47 if "shape" in options else 24
    result = tiled(memory_for, pyrecon.upscale, flow, 12, side, method="linear", **options)
    stored, whole = written(result), written(pyrecon.upscale(flow, method="linear", **options))
    assert rms(stored[["u", "v"]] - whole) < (2e-3 if "centering" in options else 1e-6) * rms(flow)
    xr.testing.assert_identical(stored.drop_vars(["u", "v"]), whole.drop_vars(["u", "v"]))
    if "centering" in options:
        np.testing.assert_allclose(stored.u.coarsen(x=2, y=2).mean(), flow.u, atol=1e-5)


@pytest.mark.parametrize("grid", ["fine", "coarse", "file"])
def test_given_solids_keep_their_values_where_they_cover_whole_chunks(flow, memory_for, grid):
    body = ((flow.y > 15) & (flow.x > 28)).transpose("y", "x")
    data = flow.where(~body, 7).assign({"solid": body} if grid == "file" else {})
    solid = {"fine": np.kron(body, np.ones((2, 2), bool))[:-1, :-1], "coarse": body[::-1], "file": None}[grid]
    options = {"method": "linear", "factor": 2, "solid": solid}
    result, expected = tiled(memory_for, pyrecon.upscale, data, 12, 20, **options), pyrecon.upscale(data, **options)
    xr.testing.assert_allclose(written(result), written(expected), atol=1e-5)
    assert result.summary()["solid"] == expected.summary()["solid"]


def test_staggered_components_and_a_mask_of_the_wrong_shape(flow, memory_for):
    data = xr.Dataset({"u": flow.u.rename(x="x_face"), "v": flow.v.rename(y="y_face")})
    options = {"method": "linear", "factor": 2, "variables": ["u", "v"], "axes": "tyx"}
    result = tiled(memory_for, pyrecon.upscale, data, 12, 24, periodic="x", **options)
    xr.testing.assert_allclose(
        written(result)[["u", "v"]], pyrecon.upscale(data, periodic="x", **options).data, atol=1e-5
    )
    with pytest.raises(pyrecon.InputError, match=r"has shape \(3, 4\), but this data needs \(93, 121\)"):
        tiled(memory_for, pyrecon.upscale, data, 12, 24, solid=np.ones((3, 4), bool), **options)


def test_time_wraps_across_the_ends_of_the_series(long_flow, memory_for):
    truth = long_flow[0]
    gappy = truth[["u", "v"]].where((truth.gate > 20) & (truth.gate < 140))
    options = {"method": "linear", "periodic": "t"}
    result = pyrecon.in_chunks(pyrecon.repair, gappy, memory=memory_for(16, gappy, **options), **options)
    xr.testing.assert_allclose(written(result)[["u", "v"]], pyrecon.repair(gappy, **options).data, atol=1e-5)


def test_the_default_loses_little_in_tiles_and_shows_no_seams(run, memory_for):
    rng = np.random.default_rng(0)
    truth = (eddies((72, 64), 96, drift=0.5, size=3, count=900) + rng.normal(0, 0.03, (2, 72, 64, 96))).astype("f4")
    np.save("a.npy", np.where(rng.random(truth.shape[1:]) < 0.3, np.nan, truth))
    memory = memory_for(96, pyrecon.read("a.npy"), side=44)
    summary = json.loads(run(f"repair a.npy -o b.npy --memory {memory} --json").stdout)
    assert summary["chunks"] == 4
    tiles, whole = (np.square(found - truth) for found in (np.load("b.npy"), pyrecon.repair(np.load("a.npy")).data))
    assert np.sqrt(tiles.sum() / whole.sum()) < 1.05
    for others in ((0, 2, 3), (0, 1, 3)):
        assert np.sqrt(tiles.sum(others) / whole.sum(others)).max() < 1.15
    np.testing.assert_allclose(summary["expected_error"], np.sqrt(tiles.mean((1, 2, 3)) / 0.3), rtol=0.2)


@pytest.mark.parametrize("shape", [(2, 1024, 1024, 480), (2, 256, 256, 7700), (3, 100, 40, 64, 299)])
def test_the_blocks_of_a_chunk_are_about_as_long_as_those_in_memory(shape):
    def block_length(shape):
        grid = Grid(tuple(np.arange(float(length)) for length in shape[1:]), (False,) * (len(shape) - 1))
        return plan_blocks(SimpleNamespace(values=np.broadcast_to(0, shape), grid=grid))[0].shape[-1]

    dims = ["component", *"xyz"[: len(shape) - 2], "time"]
    planner = Planner(Outline(pyrecon.repair, xr.Dataset({"a": (dims, np.broadcast_to(np.float32(0), shape))}), {}))
    tiling = next(tiling for tiling in planner.tilings() if planner.memory_needed(tiling) < 2e9)
    assert tiling.count > 4 and block_length((shape[0], *tiling.widths)) > 0.8 * block_length(shape)
