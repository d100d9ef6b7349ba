"""A page of tables and figures that needs no other file."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyrecon import __version__
from pyrecon.atomic import atomic_output

_DOTS_PER_INCH = 130
_WIDTH = 5.2  # inches


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # each begins with its heading
    columns: Sequence[str] = ()
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    description: str
    png: str  # in base 64

    @classmethod
    def of(cls, plot: Callable[..., Axes], *arguments: object, height: float = 3.3) -> "Picture":
        """Draw `plot(*arguments, ax=...)` without pyplot, which would need a display and keep the figure."""
        figure = Figure(figsize=(_WIDTH, height), layout="compressed")
        ax = plot(*arguments, ax=figure.add_subplot())
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=_DOTS_PER_INCH)
        return cls(ax.get_title(), base64.b64encode(stream.getvalue()).decode())


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = field(default_factory=list)


def write_page(
    path: str | os.PathLike[str], title: str, sections: Sequence[Section], alerts: Sequence[str], overwrite: bool
) -> None:
    template = jinja2.Template(files("pyrecon.report").joinpath("page.html").read_text("utf-8"), autoescape=True)
    page = template.render(title=title, sections=sections, alerts=alerts, version=__version__)
    with atomic_output(path, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
