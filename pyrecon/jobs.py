"""What to read, do and write. These hold paths, so they can be sent to other processes.

Libraries are imported on use, so that a batch starts its workers without waiting for them.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyrecon
from pyrecon.atomic import check_target
from pyrecon.errors import InputError
from pyrecon.files.sources import in_natural_order, stamp

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Operation:
    """`pyrecon.repair` or `pyrecon.upscale`, or the method of that name of a saved model, and its arguments."""

    name: str
    model: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def prepared(self) -> tuple[Callable[..., Any], dict[str, Any]]:
        """The function to call, and the settings that it takes."""
        home = pyrecon if self.model is None else _loaded_model(self.model, str(stamp(self.model)))
        if not hasattr(home, self.name):
            other = "upscale" if self.name == "repair" else "repair"
            raise InputError(f"{self.model}: this model {other}s; give it to `pyrecon {other} --model`")
        function = getattr(home, self.name)
        taken = inspect.signature(function).parameters
        if unknown := [name for name in self.settings if name not in taken and name != "progress"]:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in unknown)
            if self.model:
                raise InputError(f"--model is fitted already; leave out {flags}")
            raise InputError(f"{self.name} has no option {', '.join(unknown)}; see help(pyrecon.{self.name})")
        return function, {name: value for name, value in self.settings.items() if name in taken}


@lru_cache(maxsize=1)
def _loaded_model(path: str, stamp: str) -> Any:
    """Kept for the next file of a batch, unless it changes."""
    return pyrecon.load_model(path)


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
        from pyrecon.files.coordinates import with_coordinates

        dataset = pyrecon.read(self._ordered, variables=self.variables, axes=self.axes, missing=self.missing)
        return with_coordinates(dataset, self.coords)

    def read_lazily(self) -> tuple[xr.Dataset, Callable[[xr.Dataset], xr.Dataset]] | None:
        """A dataset without values and the function that loads a part of it, if the files allow that."""
        from pyrecon.files.coordinates import with_coordinates
        from pyrecon.files.reading import read_lazily

        found = read_lazily(self._ordered, self.variables, self.axes, self.missing)
        return found and (with_coordinates(found[0], self.coords), found[1])

    @property
    def _ordered(self) -> str | list[str]:
        # A shell expands a glob with 10 before 2.
        return self.sources[0] if len(self.sources) == 1 else in_natural_order(self.sources)

    def read_truth(self, source: str) -> xr.Dataset:
        """A complete series that is stored as the input is."""
        return pyrecon.read(source, variables=self.variables, axes=self.axes)

    def solid_option(self) -> dict[str, Any]:
        """`solid=` for an entry point, if the user chose."""
        from pyrecon.files.reading import read_solid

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
    from pyrecon.files.writing import check_output

    if len({Path(path).expanduser().resolve() for path in paths}) < len(paths):
        raise InputError(f"two outputs have the same name ({', '.join(paths)}); give each its own")
    for path in paths:
        check_output(path, overwrite)


def check_report(path: str, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; end its name with .html")
    check_target(path, overwrite)
