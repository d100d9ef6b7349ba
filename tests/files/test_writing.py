import asyncio
import errno
import json
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import pyrecon
from pyrecon.api.names import choose_variables
from pyrecon.atomic import atomic_output
from pyrecon.errors import InputError
from pyrecon.files.reading import read
from pyrecon.files.writing import check_output, write


def result_of(data, filled, axes=None):
    return SimpleNamespace(data=data, filled=filled, axes=axes, method="linear", settings={"rank": None})


def repaired(field):
    chosen = field[choose_variables(field)]
    return result_of(field.assign(chosen.fillna(9).data_vars), chosen.isnull())


@pytest.mark.parametrize("ending", [".nc", ".h5", ".zarr", ".npz", ".mat"])
def test_everything_survives(tmp_path, flow, ending):
    result = repaired(flow.assign(solid=(("y", "x"), np.eye(3, 4, dtype=bool))))
    before = result.data.copy(deep=True)
    write(tmp_path / f"a{ending}", result)
    back = read(tmp_path / f"a{ending}")
    for name in before.variables:
        xr.testing.assert_identical(back[name], before[name])
    assert (back.u.dtype, back.u_filled.dtype, back.solid.dtype) == ("f4", bool, bool)
    assert_array_equal(back.u_filled, flow.u.isnull())
    assert (back.title, back.pyrecon_version) == ("a wake", pyrecon.__version__)
    assert json.loads(back.pyrecon_settings) == {"rank": None}
    xr.testing.assert_identical(result.data, before)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((2, 3, 4, 5), None), ((1, 3, 4, 5), None), ((5, 3, 4, 2), "tyxc"), ((4, 2, 3, 4, 1), None), ((3, 4), "yx")],
)
def test_a_bare_array_keeps_its_shape(tmp_path, shape, axes):
    array = np.random.default_rng(0).normal(size=shape)
    array.flat[7] = np.nan
    scipy.io.savemat(tmp_path / "in.mat", {"Tensor": array})
    result = repaired(read(tmp_path / "in.mat", axes=axes))
    write(tmp_path / "a.npy", result)
    write(tmp_path / "a.mat", result)
    assert_array_equal(np.load(tmp_path / "a.npy"), np.nan_to_num(array, nan=9), strict=True)
    assert_array_equal(scipy.io.loadmat(tmp_path / "a.mat")["Tensor_filled"], np.isnan(array))
    assert sum(mask.sum() for name, mask in read(tmp_path / "a.mat").items() if "filled" in name) == 1


def test_arrays_and_their_results(tmp_path, flow):
    values = flow.u.values
    write(tmp_path / "a.nc", result_of(np.nan_to_num(values, nan=9), np.isnan(values), "tyx"))
    write(tmp_path / "b.nc", result_of(flow.u.fillna(9), flow.u.isnull()))
    assert read(tmp_path / "a.nc").data_filled.variable.equals(read(tmp_path / "b.nc").u_filled.variable)
    write(tmp_path / "a.csv", np.ma.masked_equal([[1, 2], [3, 4]], 2))
    assert (tmp_path / "a.csv").read_text().split() == ["1.0,nan", "3.0,4.0"]


def test_csv_keeps_filled_vectors_whose_flags_pass_through(tmp_path, flow):
    flow["flags"] = flow.u.isnull().astype(int)
    flow["v"] = flow.v.where(flow.u.notnull())
    write(tmp_path / "a.csv", repaired(flow))
    back = read(tmp_path / "a.csv").transpose(*flow.u.dims)
    assert_allclose(back.u, flow.u.fillna(9), rtol=1e-6)
    assert_array_equal(back.time, flow.time)
    assert (back.u.units, back.u_filled.sum()) == ("m/s", 1)


def test_names_stay_text(tmp_path, flow):
    flow = flow.rename(p='=1+1,"<&>')
    write(tmp_path / "a.csv", flow)
    assert (tmp_path / "a.csv").read_text().splitlines()[0].endswith(',"\'=1+1,""<&>"')
    write(tmp_path / "a.mat", flow)
    assert set(read(tmp_path / "a.mat")) == set(flow)


def test_vtk_series(tmp_path, flow):
    write(tmp_path / "a&b.pvd", repaired(flow.rename(p="<p>").isel(y=slice(None, None, -1))))
    steps = ElementTree.parse(tmp_path / "a&b.pvd").findall(".//DataSet")
    assert [float(step.get("timestep")) for step in steps] == [0, 86400]
    head, _, data = (tmp_path / steps[1].get("file")).read_bytes().partition(b'<AppendedData encoding="raw">_')
    root = ElementTree.fromstring(head + b"</VTKFile>")
    assert root.find("RectilinearGrid").get("WholeExtent") == "0 3 0 2 0 0"
    offsets = {array.get("Name"): int(array.get("offset")) + 8 for array in root.iter("DataArray")}
    assert_array_equal(np.frombuffer(data, "<f4", 12, offsets["<p>"]), flow.p[1].values.ravel())
    assert_array_equal(np.frombuffer(data, "<f4", 36, offsets["vector"])[1::3], flow.v[1].values.ravel())
    assert_array_equal(np.frombuffer(data, "<f8", 3, offsets["y"]), flow.y)


@pytest.mark.parametrize("name", ["a.nc", "a.zarr", "a.pvd"])
def test_output_is_replaced_only_on_request(tmp_path, flow, name):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write(tmp_path / name, flow)
    before = contents()
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path / name, flow + 1)
    assert contents() == before
    write(tmp_path / name, flow + 1, overwrite=True)
    assert contents() != before
    assert not list(tmp_path.glob(".*"))


def test_places_that_are_refused_early(tmp_path):
    for folder in ("mine.zarr", "mine_vtk", "mine.nc"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "thesis.tex").touch()
    causes = {"a.xyz": "ending", "no/a.nc": "not exist", "mine.zarr": "not a Zarr", "mine.pvd": "other files"}
    for name, cause in {**causes, "mine.nc": "not a file"}.items():
        with pytest.raises(InputError, match=cause):
            check_output(tmp_path / name, overwrite=True)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(tmp_path / "a.txt", overwrite=True) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(tmp_path, flow):
    (tmp_path / "a.nc").touch(0o600)
    write(tmp_path / "a.nc", flow, overwrite=True)
    assert (tmp_path / "a.nc").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_no_zarr_draft(tmp_path, monkeypatch):
    from zarr.storage import LocalStore

    store, chunks = LocalStore.set, []

    async def fill_up(self, key, *arguments, **options):
        if "/c/" in key:
            chunks.append(key)
            if len(chunks) == 1:
                raise OSError(errno.ENOSPC, "No space left on device")
            await asyncio.sleep(0.05)
        await store(self, key, *arguments, **options)

    monkeypatch.setattr(LocalStore, "set", fill_up)
    with pytest.raises(InputError, match="No space"):
        write(tmp_path / "a.zarr", np.ones((100, 100, 50)))
    time.sleep(0.3)
    assert len(chunks) > 1 and not list(tmp_path.iterdir())
