"""Coordinates that are kept in files of their own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from pyrecon.api.names import axis_letters, choose_variables
from pyrecon.errors import InputError
from pyrecon.files.problems import naming


def with_coordinates(dataset: xr.Dataset, files: Mapping[str, str]) -> xr.Dataset:
    """`files` gives, by axis letter or dimension, an .npy file or a text file with one number a line."""
    for axis, file in files.items():
        grid = dataset[choose_variables(dataset)[0]]
        dim = dict(zip(axis_letters(grid), grid.dims, strict=True)).get(axis, axis)
        with naming(file):
            if dim not in grid.dims:
                raise InputError(f"the data has no axis '{axis}'; choose among {', '.join(map(str, grid.dims))}")
            if not Path(file).is_file():
                raise InputError("no file has this name; check the path")
            is_binary = Path(file).suffix.lower() == ".npy"
            values = np.load(file, mmap_mode="r") if is_binary else np.loadtxt(file, encoding="utf-8-sig")
            if values.squeeze().shape != (grid.sizes[dim],):
                raise InputError(f"it holds {values.shape} values; give one for each of the {grid.sizes[dim]} points")
        dataset = dataset.assign_coords({dim: np.array(values).ravel()})
    return dataset
