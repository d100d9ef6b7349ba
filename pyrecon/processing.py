"""One series in, one result out: at once if it fits in memory, and otherwise in chunks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import xarray as xr

from pyrecon.api.chunked.chunks import Load
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.planning import Planner
from pyrecon.api.chunked.run import ChunkedRun
from pyrecon.api.fields import Fields
from pyrecon.api.names import choose_variables
from pyrecon.api.refinement import check_room
from pyrecon.errors import InputError
from pyrecon.files.writing import write, write_in_chunks, write_member
from pyrecon.jobs import Input, Operation, Output
from pyrecon.memory import in_units, usable_memory


def process_file(
    operation: Operation, source: Input, output: Output, memory: int | None = None, client: Any = None
) -> tuple[Any, dict[str, Any]]:
    """Returns the result, or for one made in chunks only its description, and the summary ready for JSON."""
    output.check()
    function, options = operation.prepared()
    options |= source.solid_option()
    outline, load = _outlined(function, options, source)
    with source.named():
        if outline.upscales:
            check_room(outline.series, outline.lattice, 0, Path(output.path).expanduser().parent)
    limit, needed = memory or usable_memory(), _needed(outline, output)
    facts = {"input": source.name, "variables": outline.names}
    if needed <= limit and client is None:
        result, summary = _at_once(function, options, load(outline.data), source, output)
        return result, {**facts, **summary, "written": output.paths}

    with source.named():
        run = ChunkedRun(outline, memory, client, list(output.members), load)
        if output.report or output.truth:
            raise InputError(
                f"--report and --truth need the whole series in this process ({in_units(needed)}; {in_units(limit)} "
                "may be used); leave them out, or try them on a part of the series"
            )
    write_in_chunks({"data": output.path, **output.members}, run, overwrite=output.overwrite)
    assert run.totals is not None
    return run.totals, {**facts, **run.totals.summary(), "written": output.paths}


def memory_needed(operation: Operation, source: Input, output: Output) -> int:
    """For `process_file` to take the series at once."""
    return _needed(_outlined(*operation.prepared(), source)[0], output)


def _outlined(function: Callable[..., Any], options: dict[str, Any], source: Input) -> tuple[Outline, Load]:
    """With the function that loads a part of the data."""
    dataset, load = source.read_lazily() or (source.read(), xr.Dataset.compute)
    choose_variables(dataset)  # its refusal names the file already
    with source.named():
        return Outline(function, dataset, options), load


def _needed(outline: Outline, output: Output) -> int:
    planner = Planner(outline, len(output.members) + 2 * bool(output.report or output.truth))
    return planner.memory_needed(planner.whole)


def _at_once(
    function: Callable[..., Any], options: dict[str, Any], dataset: xr.Dataset, source: Input, output: Output
) -> tuple[Any, dict[str, Any]]:
    truth = source.read_truth(output.truth) if output.truth else None
    with source.named():
        if function.__name__ == "repair" and truth is not None:
            Fields.of(dataset).matching(truth)
        result = function(dataset, **options)
    summary = result.summary()
    write(output.path, result, overwrite=output.overwrite)
    for member, path in output.members.items():
        write_member(path, result, member, overwrite=output.overwrite)
    if output.report or truth is not None:
        from pyrecon.api.analysis import analyse

        analysis = analyse(result, truth)
        summary |= analysis.errors() if analysis.has_truth else {}
        if output.report:
            from pyrecon.report.page import write_report

            title, facts = f"Reconstruction of {source.short_name}", {"variables": choose_variables(dataset)}
            write_report(output.report, analysis, title=title, facts=facts, overwrite=output.overwrite)
    return result, summary
