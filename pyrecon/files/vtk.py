"""A series for ParaView: one XML rectilinear grid (.vtr) a snapshot, and a collection (.pvd) that lists them."""

from collections.abc import Hashable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import xarray as xr

from pyrecon.api.names import axis_letters
from pyrecon.atomic import atomic_output
from pyrecon.errors import InputError
from pyrecon.files.arrays import fullest, likely_variables, variables_on_grid

_FILE_ATTRIBUTES = {"version": "1.0", "byte_order": "LittleEndian", "header_type": "UInt64"}
_TYPES = {"f": "Float", "i": "Int", "u": "UInt"}


def write_vtk(index: Path, dataset: xr.Dataset, folder: Path, overwrite: bool) -> None:
    chosen = likely_variables(dataset)
    grid = fullest(dataset, chosen)
    dims = dict(zip(axis_letters(grid), grid.dims, strict=True))
    if "c" in dims:
        raise InputError(f"VTK has no place for the axis '{dims['c']}'; make one variable per component")
    fields = variables_on_grid(dataset, grid, chosen)
    space = [dims[letter] for letter in "zyx" if letter in dims]  # x runs fastest in VTK
    # A rectilinear grid's coordinates must rise.
    rising = {dim: np.argsort(_positions(dataset, dim)) for dim in space}
    axes = {letter: np.sort(_positions(dataset, dims.get(letter))) for letter in "xyz"}
    root = Element("VTKFile", _FILE_ATTRIBUTES, type="Collection")
    collection = SubElement(root, "Collection")
    with atomic_output(folder, overwrite, folder=True) as draft:
        draft.mkdir()
        for step, time in enumerate(_positions(dataset, dims.get("t"))):
            at = {dim: step if dim == dims.get("t") else 0 for dim in grid.dims if dim not in space}
            arrays = {n: v.isel(at).load().isel(rising).transpose(*space).values.ravel() for n, v in fields.items()}
            if len(chosen) in (2, 3) and "vector" not in arrays:
                components = [*(arrays[name] for name in chosen), np.zeros_like(arrays[chosen[0]])]
                arrays["vector"] = np.stack(components[:3], axis=1)
            name = f"{step:06d}.vtr"
            _write_snapshot(draft / name, arrays, axes, dataset.attrs)
            SubElement(collection, "DataSet", timestep=repr(float(time)), part="0", file=f"{folder.name}/{name}")
        ElementTree.ElementTree(root).write(index, encoding="utf-8", xml_declaration=True)


def _positions(dataset: xr.Dataset, dim: Hashable | None) -> np.ndarray:
    """A coordinate as numbers. Dates become seconds since the first, and labels their index."""
    if dim is None:
        return np.zeros(1)
    values = dataset[dim].values
    if values.dtype.kind in "mM" or hasattr(values[0], "calendar"):
        return (values - values[0]).astype("timedelta64[us]") / np.timedelta64(1, "s")
    return values.astype(float) if values.dtype.kind in "fiu" else np.arange(len(values), dtype=float)


def _write_snapshot(path: Path, arrays: dict[str, np.ndarray], axes: dict[str, np.ndarray], attrs: dict) -> None:
    extent = " ".join(f"0 {len(axis) - 1}" for axis in axes.values())
    root = Element("VTKFile", _FILE_ATTRIBUTES, type="RectilinearGrid")
    grid = SubElement(root, "RectilinearGrid", WholeExtent=extent)
    field_data = SubElement(grid, "FieldData")
    for key in ("pyrecon_version", "pyrecon_method", "pyrecon_settings"):
        if key in attrs:
            text = SubElement(field_data, "Array", type="String", Name=key, NumberOfTuples="1", format="ascii")
            text.text = " ".join(map(str, f"{attrs[key]}\0".encode()))
    piece = SubElement(grid, "Piece", Extent=extent)
    blocks: list[bytes] = []
    for tag, members in (("PointData", arrays), ("Coordinates", axes)):
        parent = SubElement(piece, tag)
        for name, array in members.items():
            dtype = np.dtype({"b1": "u1", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str)).newbyteorder("<")
            SubElement(
                parent,
                "DataArray",
                type=f"{_TYPES[dtype.kind]}{8 * dtype.itemsize}",
                Name="".join(filter(str.isprintable, name)),
                NumberOfComponents=str(array[0].size),
                format="appended",
                offset=str(sum(map(len, blocks))),
            )
            data = array.astype(dtype).tobytes()
            blocks += [len(data).to_bytes(8, "little"), data]
    head = ElementTree.tostring(root).removesuffix(b"</VTKFile>")
    with path.open("wb") as stream:
        stream.writelines([head, b'\n<AppendedData encoding="raw">_', *blocks, b"\n</AppendedData></VTKFile>\n"])
