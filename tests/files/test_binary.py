import pickle
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from pyrecon.api.names import axis_letters, choose_variables
from pyrecon.errors import InputError
from pyrecon.files.reading import read, read_solid
from pyrecon.files.writing import write

TENSOR = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype("f4")


def test_npy_is_mapped_and_split_into_components(tmp_path):
    np.save(tmp_path / "a.npy", TENSOR)
    field = read(tmp_path / "a.npy")
    assert field.v.dims == ("x", "y", "time")
    assert_array_equal(field.v, TENSOR[1], strict=True)
    assert not field.v.values.flags.writeable
    assert choose_variables(read(tmp_path / "a.npy", variables="v")) == ["v"]


def test_marker_in_integers_leaves_the_file_alone(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, -999], [3, 4]], "i2"))
    assert_array_equal(read(tmp_path / "a.npy", missing=-999)["data"], [[1, np.nan], [3, 4]])
    assert np.load(tmp_path / "a.npy")[0, 1] == -999


def test_matlab_meshgrid_shows_the_axes(tmp_path):
    x, y = np.meshgrid([1.0, 2, 3, 4], [5.0, 6, 7])
    scipy.io.savemat(tmp_path / "a.mat", {"piv": {"X": x, "Y": y, "U": TENSOR[0], "V": TENSOR[1]}, "Re": 100})
    field = read(tmp_path / "a.mat")
    assert field.U.dims == ("y", "x", "time")
    assert field.y.values.tolist() == [5, 6, 7]
    assert field.Re == 100


def test_matlab_v73_is_transposed_and_stays_v73(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset("Tensor", data=TENSOR.T, compression="gzip").attrs["MATLAB_class"] = np.bytes_("single")
    with (tmp_path / "a.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    field = read(tmp_path / "a.mat")
    assert_array_equal(field.v, TENSOR[1])
    write(tmp_path / "b.mat", field)
    with h5py.File(tmp_path / "b.mat") as file:
        assert_array_equal(file["Tensor"], TENSOR.T)
    assert read(tmp_path / "b.mat").equals(field)


def test_hdf5_groups_attributes_and_packing(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("flow/ux", "flow/uy"):
            file[name] = np.array([[2, -1, 4], [6, 8, 10]], "i2")
            file[name].attrs.update(units=b"m/s", scale_factor=0.5, _FillValue=-1)
        file["grid/x"] = [0.0, 0.1, 0.2]
    field = read(tmp_path / "a.h5")
    assert (field.ux.dims, field.ux.units) == (("y", "x"), "m/s")
    assert_array_equal(field.uy, [[1, np.nan, 2], [3, 4, 5]])


def test_plain_zarr_array(tmp_path):
    pytest.importorskip("zarr").save_array(tmp_path / "a.zarr", TENSOR)
    assert_array_equal(read(tmp_path / "a.zarr").u, TENSOR[0])


def test_packed_netcdf_is_decoded_and_written_as_floats(tmp_path):
    attrs = {"scale_factor": 0.01, "_FillValue": np.int16(-999), "valid_range": np.array([-300, 4500], "i2")}
    packed = np.array([[4500, -999], [4501, -300]], "i2")
    xr.Dataset({"sst": (("lat", "lon"), packed, attrs)}).to_netcdf(tmp_path / "a.nc")
    field = read(tmp_path / "a.nc")
    assert_allclose(field.sst, [[45, np.nan], [np.nan, -3]])
    field.sst.values[0, 1] = 1e6
    write(tmp_path / "b.nc", field)
    assert xr.load_dataset(tmp_path / "b.nc").sst[0, 1] == 1e6


def test_choices_travel_with_the_dataset(tmp_path, flow, refusal):
    path = tmp_path / "a.nc"
    flow.rename(u="sst", v="ice", x="a", y="b").to_netcdf(path)
    with pytest.raises(InputError, match=r"a\.nc: several variables .*sst, ice, p.*--var"):
        choose_variables(read(path))
    field = read(path, variables=["ice"], axes="tyx")
    assert (choose_variables(field), axis_letters(field.ice), "sst" in field) == (["ice"], "tyx", True)
    assert "sst, ice, p" in refusal(path, variables=["w"])
    assert "one letter per axis" in refusal(path, axes="xy")
    assert "at most once" in refusal(path, axes="xxt")


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat", "a.h5", "a.nc", "classic.nc"])
def test_truncated_files(tmp_path, flow, refusal, name):
    path = tmp_path / name
    if name == "classic.nc":
        flow.to_netcdf(path, format="NETCDF3_CLASSIC")
    else:
        write(path, flow)
    path.write_bytes(path.read_bytes()[:-24])
    assert "truncated" in refusal(path)


def test_headers_that_claim_too_much(tmp_path, refusal):
    with (tmp_path / "a.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (10**7,) * 2})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "u.npy")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("u", (10**7,) * 2, "f8", chunks=(10, 10))
    (tmp_path / "a.nc").write_bytes((tmp_path / "a.h5").read_bytes())
    for ending in ("npy", "npz", "h5", "nc"):
        assert "header claims" in refusal(tmp_path / f"a.{ending}")


def test_pickles_are_refused(tmp_path, refusal):
    np.save(tmp_path / "a.npy", np.array([{}]))
    np.savez(tmp_path / "a.npz", u=np.array([{}]))
    for name in ("b.npy", "b.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(TENSOR))
    for name in ("a.npy", "a.npz", "b.npy", "b.pkl"):
        assert "pickled" in refusal(tmp_path / name)


def test_solid_masks(tmp_path, flow):
    body = flow.p[0] > 0
    np.save(tmp_path / "a.npy", body.values * 255)
    flow.assign(land=body).to_netcdf(tmp_path / "a.nc")
    assert_array_equal(read_solid(tmp_path / "a.npy"), body.values, strict=True)
    assert read_solid(f"{tmp_path}/a.nc:land").variable.equals(body.variable)
    body.rename("land").drop_vars("time").expand_dims("time").to_netcdf(tmp_path / "b.nc")
    assert read_solid(tmp_path / "b.nc").variable.equals(body.variable)
    for spec, cause in (("a.nc", "FILE:VAR"), ("a.nc:p", "not a mask"), ("a.nc:sea", "no variable")):
        with pytest.raises(InputError, match=cause):
            read_solid(tmp_path / spec)


def test_matlab_cells_of_snapshots_are_a_series(tmp_path):
    u, v = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    x, y = np.meshgrid(np.arange(5.0), 2 * np.arange(4.0))
    cells = {name: np.empty((3, 1), object) for name in ("x", "y", "u_original", "v_original")}
    for cell, snapshots in zip(cells.values(), ([x] * 3, [y] * 3, u, v), strict=True):
        cell[:, 0] = list(snapshots)
    scipy.io.savemat(tmp_path / "piv.mat", cells)
    field = read(tmp_path / "piv.mat")
    assert_array_equal(field.v_original.transpose("time", "y", "x"), v)
    assert_array_equal(field.y, [0, 2, 4, 6])


def test_matlab_v73_cells_of_snapshots_are_a_series(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        cells = [file.create_dataset(f"#refs#/{t}", data=TENSOR[0, ..., t].T).ref for t in range(5)]
        file.create_dataset("u", data=[cells], dtype=h5py.ref_dtype).attrs["MATLAB_class"] = np.bytes_("cell")
    with (tmp_path / "a.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_array_equal(read(tmp_path / "a.mat").u, TENSOR[0])


@pytest.mark.parametrize("group", [None, "product"])
@pytest.mark.parametrize(
    ("stored", "attrs"),
    [
        ([10, 5000, 5001], {"scale_factor": 0.01, "add_offset": 273.15, "valid_range": np.int16([10, 5000])}),
        ([10, 5000, 9], {"scale_factor": -0.5, "valid_min": np.int16(10)}),
        ([10, -6, -5], {"scale_factor": 0.5, "_Unsigned": "true", "valid_range": np.int16([0, -6])}),
    ],
)
def test_valid_ranges_are_those_of_the_packed_values(tmp_path, stored, attrs, group):
    import netCDF4

    xr.Dataset({"sst": (("lat", "lon"), np.int16([stored] * 2), attrs)}).to_netcdf(tmp_path / "a.nc", group=group)
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        expected = file[f"{group or ''}/sst"][:].filled(np.nan)
    assert np.isnan(expected).sum() == 2
    assert_allclose(read(tmp_path / "a.nc").sst, expected, rtol=1e-6)


def test_packed_values_that_were_never_written_are_gaps(tmp_path):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        sst = file.createVariable("sst", "i2", [file.createDimension(name, 2) for name in ("lat", "lon")])
        sst.scale_factor = 0.5
        sst[0] = [1, 2]
    assert_array_equal(read(tmp_path / "a.nc").sst, [[1, 2], [np.nan] * 2])
