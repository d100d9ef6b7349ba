"""The wheel's libpyrecon, called through ctypes, gives what the Python functions give."""

import ctypes as c

import numpy as np
import pytest
from basis_flows import smooth_noise, with_gaps
from native_build import ROOT, cmake_dir

import pyrecon

Lengths = c.c_ssize_t * 3
TYPES = {"f": 1, "d": 2, "?": 3}


class Grid(c.Structure):
    _fields_ = (("components", c.c_int), ("axes", c.c_int), ("shape", Lengths), ("coordinates", c.c_void_p * 3))


class Array(c.Structure):
    _fields_ = (("data", c.c_void_p), ("type", c.c_int), ("strides", Lengths))


class Snapshot(c.Structure):
    _fields_ = (
        ("components", c.c_int),
        *((name, c.POINTER(Array)) for name in ("input", "output", "gaps", "solid", "std", "denoised")),
    )


class Report(c.Structure):
    _fields_ = (
        *((name, c.c_ssize_t) for name in ("measured", "filled")),
        *((name, c.c_double) for name in ("misfit", "surprise")),
        ("reused", c.c_int),
    )


class Library:
    def __init__(self):
        self.functions = c.CDLL(str(next(cmake_dir().parents[1].glob("libpyrecon.*"))))

    def call(self, name, *arguments):
        message = c.create_string_buffer(512)
        assert getattr(self.functions, f"pyrecon_{name}")(*arguments, message) == 0, message.value

    def make(self, name, *arguments):
        handle = c.c_void_p()
        self.call(name, *arguments, c.byref(handle))
        return handle

    def run(self, plan, **fields):
        """Fields are (component, *space), with any strides. The plan is freed."""
        arrays = {name: (Array * len(field))(*map(as_array, field)) for name, field in fields.items()}
        report = Report()
        self.call("run", plan, c.byref(Snapshot(len(fields["input"]), **arrays)), c.byref(report))
        self.functions.pyrecon_plan_free(plan)
        return report

    def model_plan(self, path, snapshot, coordinates=()):
        model = self.make("model_load", bytes(path))
        plan = self.make("plan_model", model, grid_of(snapshot, coordinates), 2)
        self.functions.pyrecon_model_free(model)
        return plan


def as_array(component):
    strides = Lengths(*(stride // component.itemsize for stride in component.strides))
    return Array(component.ctypes.data, TYPES[component.dtype.char], strides)


def grid_of(snapshot, coordinates=()):
    pointers = (c.c_void_p * 3)(*(at.ctypes.data for at in coordinates))
    return c.byref(Grid(len(snapshot), snapshot.ndim - 1, Lengths(*snapshot.shape[1:]), pointers))


@pytest.fixture(scope="module")
def library():
    return Library()


@pytest.fixture(params=[(31,), (17, 14), (8, 7, 6)], ids=["line", "plane", "volume"])
def stretched(request):
    """A gappy snapshot, and its options for Python."""
    space = request.param
    coords = [-(np.arange(space[0]) ** 1.3), *(0.7 * np.arange(length) for length in space[1:])]
    return with_gaps(smooth_noise(space, 1)[..., 0], 0.3), {"axes": "cxyz"[: 1 + len(space)], "coords": coords}


def test_version(library):
    library.functions.pyrecon_version.restype = c.c_char_p
    assert library.functions.pyrecon_version().decode() == pyrecon.__version__


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_fill(library, stretched, dtype):
    snapshot, options = stretched[0].astype(dtype), stretched[1]
    solid = np.zeros(snapshot.shape, bool)
    solid[:, 3:5] = True
    expected = pyrecon.repair(snapshot, "linear", solid=solid, **options)
    plan = library.make("plan_fill", grid_of(snapshot, options["coords"]), 2)
    assert library.run(plan, input=snapshot, output=snapshot, solid=solid).filled == expected.filled.sum()
    np.testing.assert_allclose(snapshot, expected.data, rtol=1e-12)


@pytest.mark.parametrize("centering", ["node", "cell"])
def test_cubic(library, stretched, centering):
    snapshot, options = stretched
    expected = pyrecon.upscale(snapshot, 3, "cubic", centering=centering, **options).data
    fine = np.empty(expected.shape, order="F")
    grid = grid_of(snapshot, options["coords"])
    plan = library.make("plan_cubic", grid, Lengths(*fine.shape[1:]), int(centering == "cell"), 2)
    library.run(plan, input=snapshot, output=fine)
    np.testing.assert_allclose(fine, expected, atol=1e-10)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_basis(library, tmp_path, dtype):
    data = smooth_noise(dtype=dtype)
    data[:, 5:10, 5:10] = np.nan
    basis, snapshot = pyrecon.fit_basis(data[..., :-1]), with_gaps(data[..., -1])
    basis.save(tmp_path / "m")
    fields = {name: np.empty_like(snapshot) for name in ("output", "std", "denoised")}
    report = library.run(library.model_plan(tmp_path / "m", snapshot), input=snapshot, **fields)
    expected = basis.repair(snapshot)
    np.testing.assert_array_equal(list(fields.values()), [expected.data, expected.std, expected.denoised])
    assert (report.misfit, report.surprise) == (expected.misfit[0], expected.surprise[0])


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("kind", ["nodes", "gaps", "cells", "periodic", "pairs"])
def test_linear_upscaling_model(library, tmp_path, kind, dtype):
    data = smooth_noise({"cells": (22, 18), "periodic": (22, 17)}.get(kind, (21, 17)), dtype=dtype)
    data[:, 6:12, 6:12] = np.nan
    coarse = data[:, ::2, ::2]
    options = {
        "cells": {"factor": 2, "centering": "cell"},
        "periodic": {"factor": 2, "periodic": "x"},
        "pairs": {"coarse": 0.9 * coarse[..., :-1]},
    }.get(kind, {"factor": 2})
    model = pyrecon.train(data[..., :-1], method="linear", **options)
    model.save(tmp_path / "m")
    snapshot = with_gaps(coarse[..., -1], 0.2 * (kind == "gaps"))
    fine, std = np.empty((2, *data.shape[:-1]), dtype)
    library.run(library.model_plan(tmp_path / "m", snapshot), input=snapshot, output=fine, std=std)
    expected = model.upscale(snapshot[..., None])
    np.testing.assert_allclose(fine, expected.data[..., 0], atol=1e-5 if dtype == "f" else 1e-6)
    np.testing.assert_array_equal(std > 0, expected.filled[..., 0])
    if kind != "gaps":
        np.testing.assert_allclose(std, expected.std[..., 0], rtol=1e-6)


@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize("paired", [False, True])
def test_cells_that_a_solid_cuts_on_a_stretched_grid(library, tmp_path, share, paired):
    data, coords = smooth_noise((24, 18), 12), {"x": np.geomspace(1, 500, 24), "y": np.arange(18.0)}
    data[:, 7:14, 5:12] = np.nan
    coarse = np.ma.masked_invalid(data).reshape(2, 8, 3, 6, 3, -1).mean(axis=(2, 4)).filled(np.nan)
    options = {"coarse": 0.9 * coarse[..., :-1]} if paired else {"factor": 3}
    model = pyrecon.train(data[..., :-1], method="linear", centering="cell", coords=coords, **options)
    model.save(tmp_path / "m")
    snapshot, fine = with_gaps(coarse[..., -1], share), np.empty(data.shape[:-1])
    centres = coords["x"][1::3].copy()
    library.run(library.model_plan(tmp_path / "m", snapshot, [centres]), input=snapshot, output=fine)
    np.testing.assert_allclose(fine, model.upscale(snapshot, coords={"x": centres}).data, atol=1e-12)


@pytest.mark.parametrize("name", ["basis", "linear_upscaler", "linear_upscaler_cells"])
def test_files_of_format_1(library, name):
    folder = ROOT / "tests/training/format_1"
    with np.load(folder / "results.npz") as stored:
        snapshot, expected = (stored[f"{name}.{part}"][..., 0] for part in ("input", "data"))
    output = np.empty_like(expected)
    library.run(library.model_plan(folder / f"{name}.model", snapshot), input=snapshot, output=output)
    np.testing.assert_allclose(output, expected, atol=2e-5)
