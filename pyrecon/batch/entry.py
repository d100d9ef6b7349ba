"""The Python form of `pyrecon batch`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from pyrecon.batch.layout import Destination
from pyrecon.batch.outcomes import BatchResult
from pyrecon.batch.running import run_batch
from pyrecon.files.problems import FileWarning
from pyrecon.files.sources import Source
from pyrecon.jobs import Input, Operation

PathLike = str | os.PathLike[str]


def repair(inputs: Source, folder: PathLike, **options: Any) -> BatchResult:
    """Repair each of `inputs` (files, folders or globs) into `folder`. The same call resumes.

    It takes the arguments of `pyrecon.repair` and `pyrecon.read`, and these:
    model: the file of a saved basis, or for `upscale` of a trained model.
    format: the outputs' ending, such as "nc". By default the input's.
    denoised, std, report: whether to write these too, beside each output.
    truth: a folder with the complete series under the inputs' names.
    series: whether a folder of binary files is one series, as a folder of text files always is.
    overwrite: whether to replace files that this batch did not write.
    workers, memory: the most processes, and the memory of all together, such as "8GB".
    client: a Dask client, to run on its cluster.

    A file that fails does not stop the others. It is named in a warning, and in the result's `failed`.
    """
    return _run("repair", inputs, folder, **options)


def upscale(inputs: Source, folder: PathLike, **options: Any) -> BatchResult:
    """As `pyrecon.batch.repair`, with the arguments of `pyrecon.upscale`."""
    return _run("upscale", inputs, folder, **options)


def _run(
    name: str,
    inputs: Source,
    folder: PathLike,
    *,
    model: PathLike | None = None,
    variables: str | Sequence[str] = (),
    axes: str | None = None,
    missing: float | Sequence[float] = (),
    format: str | None = None,
    denoised: bool = False,
    std: bool = False,
    report: bool = False,
    truth: PathLike | None = None,
    series: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | int | None = None,
    client: Any = None,
    progress: bool | None = None,
    **settings: Any,
) -> BatchResult:
    # The workers run without Dask.
    settings = {key: value.compute() if hasattr(value, "compute") else value for key, value in settings.items()}
    # Masks and coordinates may be given as arrays, which are settings, or as files, which are inputs.
    solid = os.fspath(settings.pop("solid")) if _is_path(settings.get("solid")) else None
    coords = settings.get("coords")
    in_files = isinstance(coords, Mapping) and all(map(_is_path, coords.values()))
    source = Input(
        [os.fspath(item) for item in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)],
        [variables] if isinstance(variables, str) else list(variables),
        axes,
        [float(value) for value in (missing if isinstance(missing, Sequence) else [missing])],
        {axis: os.fspath(file) for axis, file in settings.pop("coords").items()} if in_files else {},
        solid,
    )
    operation = Operation(name, None if model is None else os.fspath(model), settings)
    destination = Destination(folder, format, denoised, std, report, truth, overwrite)
    result = run_batch(operation, source, destination, series, workers, memory, client, progress)
    for message in result.messages():
        warnings.warn(message, FileWarning, stacklevel=3)
    return result


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
