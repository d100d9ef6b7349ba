"""One file in, one file out: what the commands share. Jobs hold paths, so they can be sent to other processes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from pyrecon.api.fields import Fields
from pyrecon.api.names import choose_variables
from pyrecon.atomic import check_target
from pyrecon.errors import InputError
from pyrecon.files.coordinates import with_coordinates
from pyrecon.files.reading import read, read_solid
from pyrecon.files.sources import in_natural_order
from pyrecon.files.writing import check_output, write, write_member

if TYPE_CHECKING:
    from pyrecon.api.result import Result


@dataclass(frozen=True)
class Input:
    """Files, folders or globs that form one series, and how to understand them."""

    sources: Sequence[str]
    variables: Sequence[str] = ()
    axes: str | None = None
    missing: Sequence[float] = ()
    coords: Mapping[str, str] = field(default_factory=dict)  # axis: file
    solid: str | bool | None = None  # FILE[:VAR], or False for none

    @property
    def name(self) -> str:
        return self.sources[0] + (f" and {len(self.sources) - 1} more" if len(self.sources) > 1 else "")

    @property
    def short_name(self) -> str:
        """Without the folders above, for pages that get passed on."""
        return Path(self.name).name or self.name

    @contextmanager
    def named(self) -> Iterator[None]:
        """Put the input's name before a refusal of its data."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def read(self) -> xr.Dataset:
        # A shell expands a glob with 10 before 2.
        source = self.sources[0] if len(self.sources) == 1 else in_natural_order(self.sources)
        dataset = read(source, variables=self.variables, axes=self.axes, missing=self.missing)
        return with_coordinates(dataset, self.coords)

    def read_truth(self, source: str) -> xr.Dataset:
        """A complete series that is stored as the input is."""
        return read(source, variables=self.variables, axes=self.axes)

    def solid_option(self) -> dict[str, Any]:
        """`solid=` for an entry point, if the user chose."""
        if self.solid is None:
            return {}
        return {"solid": read_solid(self.solid) if isinstance(self.solid, str) else self.solid}


@dataclass(frozen=True)
class Output:
    path: str
    overwrite: bool = False
    report: str | None = None
    truth: str | None = None
    members: Mapping[str, str] = field(default_factory=dict)  # a member of the result, such as "std": its file

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.members.values(), *filter(None, [self.report])]

    def check(self) -> None:
        """Refuse now what would be refused after a long run."""
        check_outputs([self.path, *self.members.values()], self.overwrite)
        if self.report:
            check_report(self.report, self.overwrite)


def check_outputs(paths: Sequence[str], overwrite: bool) -> None:
    if len({Path(path).expanduser().resolve() for path in paths}) < len(paths):
        raise InputError(f"two outputs have the same name ({', '.join(paths)}); give each its own")
    for path in paths:
        check_output(path, overwrite)


def check_report(path: str, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; end its name with .html")
    check_target(path, overwrite)


def process_file(
    operation: Callable[..., "Result"], source: Input, output: Output, *, keeps_grid: bool = False, **options: Any
) -> tuple["Result", dict[str, Any]]:
    """Read, call `operation(field, **options)` and write. Returns the result, and its summary ready for JSON.

    An operation that `keeps_grid` has its truth checked before the run.
    """
    output.check()
    dataset = source.read()
    facts = {"variables": choose_variables(dataset)}
    truth = source.read_truth(output.truth) if output.truth else None
    options |= source.solid_option()
    with source.named():
        if keeps_grid and truth is not None:
            Fields.of(dataset).matching(truth)
        result = operation(dataset, **options)
    summary = {"input": source.name, **facts, **result.summary(), "written": output.paths}
    write(output.path, result, overwrite=output.overwrite)
    for member, path in output.members.items():
        write_member(path, result, member, overwrite=output.overwrite)
    if output.report or truth is not None:
        from pyrecon.api.analysis import analyse

        analysis = analyse(result, truth)
        summary |= analysis.errors() if analysis.has_truth else {}
        if output.report:
            from pyrecon.report.page import write_report

            title = f"Reconstruction of {source.short_name}"
            write_report(output.report, analysis, title=title, facts=facts, overwrite=output.overwrite)
    return result, summary
