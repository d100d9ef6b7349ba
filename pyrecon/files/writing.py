"""`write`: a field or a result, in the format that the file's ending names."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from pyrecon import __version__
from pyrecon.api.names import PLAIN_ORDER, VARIABLES_ATTRIBUTE
from pyrecon.atomic import atomic_output, check_target, discard_drafts
from pyrecon.errors import InputError
from pyrecon.extras import require
from pyrecon.files.arrays import BARE_NAME, checked_axes, dimension_names
from pyrecon.files.components import join_components, split_components
from pyrecon.files.metadata import to_json
from pyrecon.files.problems import one_line
from pyrecon.files.sources import WRITTEN_ENDINGS, is_zarr_store

if TYPE_CHECKING:
    from pyrecon.api.chunked.run import ChunkedRun
    from pyrecon.api.result import Result

Field = np.ndarray | xr.DataArray | xr.Dataset

# Ending: the module and the function, imported on use. A NetCDF-4 file is an HDF5 file with named axes.
_WRITERS = {
    ".npy": ("numpy_files", "write_npy"),
    ".npz": ("numpy_files", "write_npz"),
    ".mat": ("matlab", "write_matlab"),
    **dict.fromkeys((".nc", ".nc4", ".h5", ".hdf5"), ("netcdf", "write_netcdf")),
    ".zarr": ("netcdf", "write_zarr"),
    ".csv": ("text.csv_writer", "write_csv"),
    ".pvd": ("vtk", "write_vtk"),
}


def check_output(path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Raise now what `write` would raise about this path after a long run."""
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    if suffix not in WRITTEN_ENDINGS:
        raise InputError(f"{path}: the ending must name the output's format; use one of {' '.join(WRITTEN_ENDINGS)}")
    check_target(target, overwrite, folder=suffix == ".zarr")
    # --overwrite replaces earlier output, never a folder of something else.
    if suffix == ".zarr":
        require("zarr")
        if target.exists() and not is_zarr_store(target) and any(target.iterdir()):
            raise InputError(f"{path}: this folder is not a Zarr store and is not replaced; choose another name")
    if suffix == ".pvd":
        folder = _snapshot_folder(target)
        check_target(folder, overwrite, folder=True)
        if folder.exists() and any(file.suffix != ".vtr" and file.name[0] != "." for file in folder.iterdir()):
            raise InputError(f"{folder}: this folder holds other files and is not replaced; choose another name")


def write(path: str | os.PathLike[str], field_or_result: Field | Result, *, overwrite: bool = False) -> None:
    """Write an array, an xarray object or a result. A result also records its filled values, version and settings."""
    check_output(path, overwrite)
    if not isinstance(field_or_result, Field) and hasattr(field_or_result, "run"):
        write_in_chunks({"data": path}, field_or_result.run, overwrite=overwrite)
        return
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    module, function = _WRITERS[suffix]
    writer = getattr(import_module(f"pyrecon.files.{module}"), function)
    with atomic_output(target, overwrite, folder=suffix == ".zarr") as draft, _writing(path):
        dataset = _prepared(field_or_result, one_per_component=suffix in (".csv", ".pvd"))
        if suffix == ".pvd":
            writer(draft, dataset, _snapshot_folder(target), overwrite)
        else:
            writer(draft, dataset)


def write_in_chunks(paths: Mapping[str, str | os.PathLike[str]], run: ChunkedRun, *, overwrite: bool = False) -> None:
    """Compute a result and write it as it comes. `paths` has a file for "data", and for any other member."""
    from pyrecon.files.regions import WRITERS

    piece: Any
    if run.is_one_chunk:
        ((_, piece),) = run.pieces()
        for member, path in paths.items():
            write(path, _member_of(piece, member), overwrite=overwrite)
        return
    with ExitStack() as drafts:
        files = {}
        for member, path in paths.items():
            target = Path(path).expanduser()
            suffix = target.suffix.lower()
            if suffix not in WRITERS:
                raise InputError(
                    f"{path}: the series is taken in chunks, which {suffix} cannot hold; use {' '.join(WRITERS)}"
                )
            discard_drafts(target)  # that of a killed run can be as large as the result
            draft = drafts.enter_context(atomic_output(target, overwrite, folder=suffix == ".zarr"))
            files[member] = WRITERS[suffix](
                draft, run.outline.result.source, run.outline.dims_of(run.outline.lattice.dims)
            )
        for region, piece in run.pieces():
            for member, file in files.items():
                with _writing(paths[member]):
                    file.write(region, _prepared(_member_of(piece, member), one_per_component=False))
            del piece  # before the next one is computed
        for member, file in files.items():
            with _writing(paths[member]):
                file.finish(_how_made(run.totals))


def _member_of(piece: Any, member: str) -> Any:
    return piece if member == "data" else _in_place_of_data(piece, piece.members[member], member)


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path}: cannot be written ({one_line(error)}); check that the disk has room, or try another format"
        ) from error


def write_member(path: str | os.PathLike[str], result: Result, member: str, *, overwrite: bool = False) -> None:
    """Write another field of a result, such as `denoised` or `std`, laid out as its data would be."""
    write(path, _in_place_of_data(result, getattr(result, member), member), overwrite=overwrite)


def _in_place_of_data(result: Result, fields: Any, member: str) -> xr.Dataset:
    dataset, replacements = _with_record(result), {}
    for name in json.loads(dataset.attrs[VARIABLES_ATTRIBUTE]):
        values = fields[name].values if isinstance(fields, xr.Dataset) else np.ma.filled(fields, np.nan)
        replacements[name] = dataset[name].copy(data=values)
    return dataset.assign(replacements).assign_attrs(pyrecon_content=member)


def _snapshot_folder(index: Path) -> Path:
    return index.with_name(f"{index.stem}_vtk")


def _prepared(content: Field | Result, one_per_component: bool) -> xr.Dataset:
    dataset = _as_dataset(content) if isinstance(content, Field) else _with_record(content)
    dataset.attrs["pyrecon_version"] = __version__
    dataset.encoding = {"format": dataset.encoding.get("format")}
    for variable in dataset.variables.values():
        # The input's packing could overflow on a filled value, and its chunks need not fit a new grid.
        is_date = variable.dtype.kind in "MO" and "units" in variable.encoding
        kept = {key: variable.encoding[key] for key in ("units", "calendar") if key in variable.encoding}
        variable.encoding = {**kept, "dtype": "float64"} if is_date else {}
    if not one_per_component:
        return join_components(dataset)
    names = json.loads(dataset.attrs.get(VARIABLES_ATTRIBUTE, "[]")) or list(dataset)
    return split_components(dataset, names[0]) if len(names) == 1 and names[0] in dataset else dataset


def _as_dataset(field: Any, axes: str | None = None) -> xr.Dataset:
    """A shallow copy, so that the caller's attributes and encodings stay as they are."""
    if isinstance(field, xr.Dataset):
        return field.copy()
    if isinstance(field, xr.DataArray):
        return field.to_dataset(name=BARE_NAME if field.name is None else str(field.name)).copy()
    if not axes and field.ndim not in PLAIN_ORDER:
        raise InputError(f"an array of shape {field.shape} is not a field; give 2 to 5 axes")
    if np.ma.is_masked(field):
        field = field.astype(np.result_type(field.dtype, "f4")).filled(np.nan)
    dims = dimension_names(checked_axes(axes or PLAIN_ORDER[field.ndim], field.shape))
    return xr.Dataset({BARE_NAME: (dims, np.asarray(field))})


def _with_record(result: Result) -> xr.Dataset:
    axes = result.axes if isinstance(result.data, np.ndarray) else None
    dataset, filled = _as_dataset(result.data, axes), _as_dataset(result.filled, axes)
    names = [str(name) for name in (filled if isinstance(result.data, xr.Dataset) else dataset)]
    for name, mask in zip(names, filled.data_vars.values(), strict=True):
        record, earlier = mask.variable, dataset.get(f"{name}_filled")
        if earlier is not None and earlier.sizes == record.sizes:
            record = record | earlier.variable.astype(bool)  # filled in an earlier run, so still not measured
        dataset[f"{name}_filled"] = (record.dims, record.data, {"long_name": f"true where {name} was filled"})
        for key in ("valid_range", "valid_min", "valid_max"):  # a filled value outside would read as a gap
            dataset.variables[name].attrs.pop(key, None)
    return dataset.assign_attrs({**_how_made(result), VARIABLES_ATTRIBUTE: json.dumps(names)})


def _how_made(result: Any) -> dict[str, str]:
    return {"pyrecon_method": result.method, "pyrecon_settings": to_json(result.settings)}
