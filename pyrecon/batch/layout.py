"""Which series a batch's inputs are, and where the result of each goes."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from pyrecon.errors import InputError
from pyrecon.files.sources import FORMATS, WRITTEN_ENDINGS, in_natural_order, is_zarr_store
from pyrecon.jobs import Input, Operation, Output

_RECORDS = ".pyrecon"


@dataclass(frozen=True)
class Destination:
    folder: str | os.PathLike[str]
    format: str | None = None
    denoised: bool = False
    std: bool = False
    report: bool = False
    truth: str | os.PathLike[str] | None = None
    overwrite: bool = False


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, since a cluster's workers run in other folders."""

    name: str  # the input, as the user wrote it
    operation: Operation
    source: Input
    output: Output
    record: Path


def plan_jobs(operation: Operation, source: Input, destination: Destination, series: bool) -> list[Job]:
    """Below the folder that all inputs share, the outputs repeat the inputs' folders."""
    folder = _absolute(destination.folder)
    ending = destination.format and "." + destination.format.lower().lstrip(".")
    if ending and ending not in WRITTEN_ENDINGS:
        raise InputError(f"'{destination.format}' names no format that is written; use {' '.join(WRITTEN_ENDINGS)}")
    if not source.sources:
        raise InputError("the list of inputs is empty; name at least one")
    inputs = {_absolute(name): name for item in source.sources for name in _series_in(item, series)}
    # A pattern may match what an earlier run wrote.
    inputs = {path: name for path, name in inputs.items() if not path.is_relative_to(folder)} or inputs
    if not any(path.exists() for path in inputs):
        raise InputError(f"{source.name}: no file has this name or matches it; check the path")
    root = Path(os.path.commonpath([_fixed_folder(item, inputs) for item in source.sources]))
    stems = _distinct_stems([path.relative_to(root) for path in inputs], root, ending)

    operation = replace(operation, model=operation.model and str(_absolute(operation.model)))
    solid = str(_absolute(source.solid)) if isinstance(source.solid, str) else source.solid
    source = replace(source, solid=solid, coords={axis: str(_absolute(file)) for axis, file in source.coords.items()})
    jobs = []
    for (path, name), (stem, suffix) in zip(inputs.items(), stems, strict=True):
        truth = destination.truth and str(_absolute(destination.truth) / path.relative_to(root))
        members = {key: f"{folder / stem}.{key}{suffix}" for key in ("denoised", "std") if getattr(destination, key)}
        report = f"{folder / stem}{suffix}.html" if destination.report else None
        output = Output(f"{folder / stem}{suffix}", destination.overwrite, report, truth or None, members)
        record = folder / _RECORDS / f"{stem}{suffix}.json"
        jobs.append(Job(name, operation, replace(source, sources=[str(path)]), output, record))
    _check_apart(jobs)
    return jobs


def _absolute(path: str | os.PathLike[str]) -> Path:
    # Not resolved: a link is named as the user sees it.
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def _series_in(item: str, series: bool) -> Iterator[str]:
    """What matches nothing is passed on, to fail as one file."""
    item = os.path.expanduser(item)  # noqa: PTH111
    matches = [item] if Path(item).exists() else glob.glob(item, recursive=True) or [item]  # noqa: PTH207
    for name in in_natural_order(matches):
        path = Path(name)
        holds_series = path.is_dir() and not is_zarr_store(path) and not series
        yield from (holds_series and _binary_files(path)) or [name]


def _binary_files(folder: Path) -> list[str]:
    """None in a folder of snapshots as text, where one may be the session that exported them."""
    files = [file for file in folder.iterdir() if file.name[0] != "." and file.suffix.lower() in FORMATS]
    binary = [str(file) for file in files if FORMATS[file.suffix.lower()] != "text"]
    texts = Counter(file.suffix.lower() for file in files if FORMATS[file.suffix.lower()] == "text")
    return [] if max(texts.values(), default=0) > 2 * len(binary) else in_natural_order(binary)


def _fixed_folder(item: str, inputs: dict[Path, str]) -> Path:
    """For a pattern, the part before any wildcard, so that names stay as they are when more files match."""
    path = _absolute(item)
    if path.exists():
        return path.parent if path in inputs or path.is_file() else path
    return Path(*takewhile(lambda part: not set(part) & set("*?["), path.parent.parts))


def _distinct_stems(paths: Sequence[Path], root: Path, ending: str | None) -> list[tuple[Path, str]]:
    """Each output's name without its ending, and the ending. Inputs that differ only in theirs keep it."""
    names = []
    for path in paths:
        has_ending = path.suffix.lower() in FORMATS or not (root / path).is_dir()
        own = path.suffix if has_ending and path.suffix.lower() in WRITTEN_ENDINGS else ".nc"
        names.append((path.with_suffix("") if has_ending else path, ending or own))
    counts = Counter(f"{stem}{suffix}".lower() for stem, suffix in names)
    return [
        (path if counts[f"{stem}{suffix}".lower()] > 1 else stem, suffix)
        for path, (stem, suffix) in zip(paths, names, strict=True)
    ]


def _check_apart(jobs: list[Job]) -> None:
    taken = {os.path.realpath(job.source.sources[0]): f"the input {job.name}" for job in jobs}
    for job in jobs:
        for path in map(os.path.realpath, job.output.paths):
            if path in taken:
                raise InputError(f"the result of {job.name} would replace {taken[path]}; choose another folder")
            taken[path] = f"that of {job.name}"
