"""What every text format is parsed into, and how its column headings are understood."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from pyrecon.errors import InputError

# Tables in which absent rows are a usual way to write gaps.
SPREADSHEET_ENDINGS = (".csv", ".tsv")
# The time or frame number in a Tecplot zone or a PIVlab header.
TIME_IN_HEADER = re.compile(r"(?:SOLUTIONTIME\s*=|FRAME:)\s*([-+]?\d*\.?\d+(?:E[-+]?\d+)?)", re.IGNORECASE)
_WIDE_BRACKETS = str.maketrans("（）［］", "()[]")  # as East Asian keyboards type them
_WITH_UNIT = (r"([XYZ]) \(\w+\)\[(.*)\]", r"(.+?) ?\[(.*)\]", r"(.+?) ?\((.*)\)", r"([XYZUVW]) (\S+)")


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
    """A name and its unit, from "x [mm]", "u (m/s)", "U m/s", "Velocity u [m/s]" or Dantec's "x (mm)[mm]"."""
    text = " ".join(heading.strip("\"' \t").split())
    match = next(filter(None, (re.fullmatch(form, text, re.IGNORECASE) for form in _WITH_UNIT)), None)
    name, unit = match.groups() if match else (text, "")
    name = re.sub(r"\W+", "_", re.sub(r"\|(.+)\|", r"abs \1", name)).strip("_")
    if component := re.fullmatch(r"(?:velocity_)?([uvw])(?:_component)?", name, re.IGNORECASE):
        name = component[1].lower()
    return name, "" if unit == "-" else unit


def named_table(headings: list[str], columns: list[np.ndarray], **details: Any) -> Table:
    headings = [heading.translate(_WIDE_BRACKETS) for heading in headings]
    pairs = [split_heading(heading) for heading in headings]
    names = [name or f"column{number}" for number, (name, _) in enumerate(pairs, 1)]
    # Dantec repeats columns, and gives positions as indices, in pixels and last in millimetres.
    for one, later in combinations(range(len(names)), 2):
        is_rescaled = names[one].lower() in ("x", "y", "z") and pairs[one][1] != pairs[later][1]
        if names[one] == names[later] and (is_rescaled or np.array_equal(columns[one], columns[later], equal_nan=True)):
            names[one] += f"_{one + 1}"
    # "u" beside "U", as a fluctuation beside its mean, must stay two columns.
    plain = [re.split(r"[ \[(]", heading.strip("\"' "))[0] for heading in headings]
    names = [original if names.count(name) > 1 else name for name, original in zip(names, plain, strict=True)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns are called '{repeated[0]}'; rename one")
    if any(")[" in heading for heading in headings):
        details["program"] = "Dantec"
    units = {name: unit for name, (_, unit) in zip(names, pairs, strict=True) if unit}
    return Table(dict(zip(names, columns, strict=True)), units, **details)
