"""From a path, folder, glob or list to the files meant, and from a file to its format."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from pyrecon.errors import InputError
from pyrecon.files.problems import PICKLE, point_out

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

FORMATS = {
    ".npy": "npy",
    ".npz": "npz",
    ".mat": "matlab",
    ".zarr": "zarr",
    **dict.fromkeys((".nc", ".nc4", ".cdf"), "netcdf"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".vec", ".v3d", ".tec", ".tp", ".plt"), "text"),
}
WRITTEN_ENDINGS = (".npy", ".npz", ".mat", ".nc", ".nc4", ".h5", ".hdf5", ".zarr", ".csv", ".pvd")


def find_files(source: Source) -> list[Path]:
    """Folders and globs come in natural order (2 before 10); a list keeps its own."""
    items = [source] if isinstance(source, str | os.PathLike) else source
    names = [name for item in items for name in _expand(os.path.expanduser(item))]  # noqa: PTH111
    if not names:
        raise InputError("the list of files is empty; name at least one")
    return [Path(name) for name in names]


def format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if is_zarr_store(path):
        return "zarr"
    if suffix in (".pkl", ".pickle", ".joblib", ".pt"):
        raise InputError(PICKLE)
    if suffix not in FORMATS:
        raise InputError(f"the ending '{suffix}' names no format that is read; export as one of {' '.join(FORMATS)}")
    return FORMATS[suffix]


def is_zarr_store(path: Path) -> bool:
    return path.is_dir() and any((path / marker).exists() for marker in ("zarr.json", ".zgroup", ".zarray"))


def stamp(path: str | os.PathLike[str]) -> list[int] | None:
    """Changes when a file, or any file in a folder, does: the sums of the sizes and of the times of change."""
    top = Path(path).expanduser()
    if not top.exists():
        return None
    facts = [file.stat() for file in (top.rglob("*") if top.is_dir() else [top]) if file.is_file()]
    return [sum(fact.st_size for fact in facts), sum(fact.st_mtime_ns for fact in facts)]


def _expand(name: str) -> list[str]:
    path = Path(name)
    if path.is_dir() and not is_zarr_store(path):
        return in_natural_order(_folder_series(name))
    if path.exists():
        return [name]
    if matches := glob.glob(name, recursive=True):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return in_natural_order(matches)
    raise InputError(f"{name}: no file has this name or matches it; check the path")


def _folder_series(folder: str) -> list[str]:
    """The files of the commonest readable kind, since a folder of snapshots often holds notes too."""
    try:
        with os.scandir(folder) as entries:
            endings = {e.path: "." + e.name.rpartition(".")[2].lower() for e in entries if e.name[0] != "."}
    except PermissionError:
        raise InputError(f"{folder}: permission denied; make the folder readable") from None
    kinds = Counter(ending for ending in endings.values() if ending in FORMATS).most_common()
    if not kinds:
        raise InputError(f"{folder}: the folder holds no file of a format that is read ({' '.join(FORMATS)})")
    (chosen, count), others = kinds[0], " ".join(ending for ending, _ in kinds[1:])
    if others and kinds[1][1] == count:
        raise InputError(f"{folder}: the folder mixes {chosen} and {others} files; choose with a glob like '*{chosen}'")
    if others:
        point_out(folder, f"read the {count} {chosen} files and left out {others}; a glob chooses otherwise")
    return _numbered(folder, [name for name, ending in endings.items() if ending == chosen])


def _numbered(folder: str, names: list[str]) -> list[str]:
    """Among numbered snapshots, a file without a number is something else, such as their mean or the settings."""
    strays = {name for name in names if not re.search("[0-9]", name[len(folder) :].rpartition(".")[0])}
    if not strays or 2 * len(strays) >= len(names):
        return names
    listed = ", ".join(sorted(Path(name).name for name in strays)[:5])
    point_out(folder, f"read the numbered files and left out {listed}; a glob chooses otherwise")
    return [name for name in names if name not in strays]


def in_natural_order(names: Sequence[str]) -> list[str]:
    """2 before 10, and 0.25 before 0.5. Beside a name like 1.10, which no time is printed as, 1.9 comes first."""
    shared = len(os.path.commonprefix(list(names)).rstrip("0123456789."))  # noqa: RUF071 (not as folders)
    has_counters = any(re.search(r"[0-9]\.[0-9]+0(?![0-9])", name[shared:]) for name in names)
    number = r"([0-9]+)" if has_counters else r"([0-9]+(?:\.[0-9]+)?)"

    def key(name: str) -> tuple[list[str | Decimal], str]:
        parts = re.split(number, name.lower())
        return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)
