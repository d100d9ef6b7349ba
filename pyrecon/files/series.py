"""Several files as one series in time."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from pyrecon.api.names import axis_letters, candidate_variables, letter_of_name
from pyrecon.errors import InputError
from pyrecon.files.arrays import fullest, likely_variables
from pyrecon.files.problems import naming, point_out, require_memory

_ONE_SERIES = "choose the files of one series with a glob"


def join_files(paths: list[Path], datasets: list[xr.Dataset], names: Sequence[str] | None) -> xr.Dataset:
    first = datasets[0]
    with naming(paths[0]):
        require_memory(sum(dataset.nbytes for dataset in datasets))
        grid = fullest(first, likely_variables(first, names))
        letters = axis_letters(grid)
    stamp = next((n for n, v in first.variables.items() if v.ndim == 0 and str(n).lower() in ("t", "time")), "time")
    time = grid.dims[letters.index("t")] if "t" in letters else stamp
    for path, dataset in zip(paths, datasets, strict=True):
        with naming(path):
            _check_alike(dataset.load(), first, time, paths[0].name)
    report_copies(paths, [dataset[grid.name].values for dataset in datasets])
    if time in first.data_vars:
        datasets = [dataset.set_coords(time) for dataset in datasets]
    gridded = candidate_variables(first)
    varying = [
        name
        for name, variable in first.data_vars.items()
        if time in variable.dims
        or ("t" not in letters and name in gridded)
        or not all(variable.variable.equals(dataset[name].variable) for dataset in datasets)
    ]
    series = xr.concat(datasets, time, data_vars=varying, coords="minimal", compat="override", join="override")
    if "t" not in letters:
        series = series.transpose(..., time)
    series.encoding = first.encoding
    owners = [path for path, dataset in zip(paths, datasets, strict=True) for _ in range(dataset.sizes.get(time, 1))]
    return in_time_order(series, time, owners)


def in_time_order(series: xr.Dataset, time: Hashable, owners: list[Path]) -> xr.Dataset:
    """Sort by the times found inside the files, if any. `owners` names the file of each snapshot."""
    if time not in series.coords:
        return series
    stamps = series[time].values
    _, firsts, inverse = np.unique(stamps, return_index=True, return_inverse=True)
    if len(firsts) == 1:
        point_out(owners[0], f"all {len(owners)} files give the same time, {stamps[0]}; they are ordered by name")
        return series.drop_vars([time])
    if repeats := np.flatnonzero(firsts[inverse] != np.arange(len(stamps))).tolist():
        twin = owners[firsts[inverse[repeats[0]]]]
        point_out(
            owners[repeats[0]],
            f"duplicate of the time {stamps[repeats[0]]} in {twin.name}; left out {len(repeats)} such snapshot(s)",
        )
    return series if np.array_equal(firsts, np.arange(len(stamps))) else series.isel({time: firsts})


def report_copies(paths: list[Path], snapshots: Sequence[np.ndarray] | np.ndarray) -> None:
    """Point out the first file whose values are those of an earlier one."""
    seen: dict[bytes, int] = {}
    for index, snapshot in enumerate(snapshots):
        twin = seen.setdefault(snapshot.flat[:: snapshot.size // 31 + 1].tobytes(), index)
        if twin != index and np.array_equal(snapshot, snapshots[twin], equal_nan=True):
            point_out(paths[index], f"duplicate of the values in {paths[twin].name}; remove it if it is a stray copy")
            return


def _check_alike(dataset: xr.Dataset, first: xr.Dataset, time: Hashable, first_name: str) -> None:
    def outline(of: xr.Dataset) -> dict[Hashable, int]:
        return {dim: size for dim, size in of.sizes.items() if dim != time}

    if outline(dataset) != outline(first):
        raise InputError(f"its grid {outline(dataset)} differs from {outline(first)} in {first_name}; {_ONE_SERIES}")
    if odd := set(dataset.variables) ^ set(first.variables):
        raise InputError(f"only one of it and {first_name} holds {', '.join(sorted(map(str, odd)))}; {_ONE_SERIES}")
    for name, variable in first.variables.items():
        other = dataset.variables[name]
        if name == time:
            continue
        if str(other.attrs.get("units")) != str(variable.attrs.get("units")):
            raise InputError(f"the units of {name} differ from those in {first_name}; {_ONE_SERIES}")
        is_position = name in first.dims or (name in first.coords and letter_of_name(name) in ("x", "y", "z"))
        if is_position and time not in variable.dims and not _same_positions(variable.values, other.values):
            raise InputError(f"its grid differs from that of {first_name} in the values of {name}; {_ONE_SERIES}")


def _same_positions(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if ours.dtype.kind not in "fiu":
        return np.array_equal(ours, theirs)
    rounding = 0.01 * float(np.ptp(ours)) / ours.size
    return np.allclose(ours, theirs, rtol=0 if rounding else 1e-6, atol=rounding, equal_nan=True)
