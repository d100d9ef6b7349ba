"""What every text format is parsed into, and how its column headings are understood."""

import re
from dataclasses import dataclass, field

import numpy as np

from pyrecon.errors import InputError

# Tables in which absent rows are a usual way to write gaps.
SPREADSHEET_ENDINGS = (".csv", ".tsv")
# The time or frame number in a Tecplot zone or a PIVlab header.
TIME_IN_HEADER = re.compile(r"(?:SOLUTIONTIME\s*=|FRAME:)\s*([-+]?\d*\.?\d+(?:E[-+]?\d+)?)", re.IGNORECASE)


@dataclass
class Table:
    """Columns of numbers, one row a point."""

    columns: dict[str, np.ndarray]
    units: dict[str, str] = field(default_factory=dict)
    program: str = "table"
    time: float | None = None
    # Programs that write every point give no reason to look for absent rows.
    is_complete: bool = False
    # Absent rows mean truncation: the program writes them all, or the last line is unfinished.
    may_be_cut: bool = False
    # How the rows are laid out, for reading further files like this one.
    header_lines: int = 0
    delimiter: str | None = None


def split_heading(heading: str) -> tuple[str, str]:
    """A name and its unit, from "x [mm]", "u (m/s)", Insight's "U m/s" or DaVis's "Velocity u [m/s]"."""
    text = " ".join(heading.strip("\"' \t").split())
    match = re.fullmatch(r"(.+?) ?[\[(](.*)[\])]", text) or re.fullmatch(r"([XYZUVW]) (\S+)", text, re.IGNORECASE)
    name, unit = match.groups() if match else (text, "")
    name = re.sub(r"\W+", "_", name).strip("_")
    if component := re.fullmatch(r"(?:velocity_)?([uvw])(?:_component)?", name, re.IGNORECASE):
        name = component[1].lower()
    return name, "" if unit == "-" else unit


def named_table(headings: list[str], columns: list[np.ndarray], **details: object) -> Table:
    pairs = [split_heading(heading) for heading in headings]
    # "u" beside "U", as a fluctuation beside its mean, must stay two columns.
    plain = [heading.strip("\"' ").split(" ")[0] for heading in headings]
    names = [
        (original if [other for other, _ in pairs].count(name) > 1 else name) or f"column{number}"
        for number, ((name, _), original) in enumerate(zip(pairs, plain, strict=True), 1)
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns are called '{repeated[0]}'; rename one")
    units = {name: unit for name, (_, unit) in zip(names, pairs, strict=True) if unit}
    return Table(dict(zip(names, columns, strict=True)), units, **details)  # type: ignore[arg-type]
