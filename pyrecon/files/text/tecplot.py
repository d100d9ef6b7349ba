"""Tecplot ASCII with ordered zones, which TSI Insight's .vec and .v3d files are too."""

import math
import re

import numpy as np

from pyrecon.api.names import letter_of_name
from pyrecon.errors import InputError
from pyrecon.files.problems import COPY_AGAIN, require_memory
from pyrecon.files.text.delimited import find_delimiter
from pyrecon.files.text.table import TIME_IN_HEADER, Table, named_table

_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_VARIABLES = re.compile(r"\bVARIABLES\s*=(.*?)(?=\b(?:ZONE|\w*AUXDATA|FILETYPE|TITLE)\b)", re.IGNORECASE | re.DOTALL)
_ZONE = re.compile(r"\bZONE\b", re.IGNORECASE)
_DATA_LINE = re.compile(r"^[ \t]*(?:[-+]?\.?\d|nan\b)", re.IGNORECASE | re.MULTILINE)
_RECORD_LINE = re.compile(r"^[ \t]*(?:ZONE|TITLE|VARIABLES|TEXT|GEOMETRY|\w*AUXDATA)\b", re.IGNORECASE | re.MULTILINE)
_UNREAD = {
    r"\b(?:F|ZONETYPE)\s*=\s*FE": "finite-element zones are not a grid; interpolate onto an ordered zone",
    r"CELLCENTERED": "cell-centred variables are not read; export values at the nodes",
    r"VARSHARELIST|PASSIVEVARLIST|\bD\s*=\s*\(": "shared variables are not read; export with data sharing off",
}


def is_tecplot(text: str) -> bool:
    return re.search(r"\bVARIABLES\s*=", text[:20_000], re.IGNORECASE) is not None


def parse_tecplot(text: str) -> Table:
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    # Keywords are looked for with quoted text blanked out, at unchanged offsets.
    masked = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), text)
    variables = _VARIABLES.search(masked)
    if variables is None:
        raise InputError(f"no ZONE follows the Tecplot VARIABLES line; add one with I= and J=, or {COPY_AGAIN}")
    headings = re.findall(rf"{_QUOTED}|[^\s,;]+", text[slice(*variables.span(1))])
    zones, times, position, header_lines = [], [], variables.end(), 0
    while zone := _ZONE.search(masked, position):
        data = _DATA_LINE.search(masked, zone.end())
        if data is None:
            raise InputError(f"truncated: a zone has no values; {COPY_AGAIN}")
        following = _RECORD_LINE.search(masked, data.end())
        position = following.start() if following else len(text)
        header, body = masked[zone.end() : data.start()], text[data.start() : position]
        header_lines = header_lines or text.count("\n", 0, data.start())
        zones.append(_parse_zone(header, body, len(headings)))
        times.append(float(stamp[1]) if (stamp := TIME_IN_HEADER.search(header)) else None)
    if not zones:
        raise InputError(f"truncated: it has no ZONE; {COPY_AGAIN}")
    table = named_table(headings, list(np.hstack(zones)), program="Tecplot", is_complete=len(zones) == 1)
    table.header_lines, table.delimiter = header_lines, find_delimiter(body.splitlines())
    is_timed = None not in times and len(set(times)) > 1
    # Zones at the same points are snapshots; others are blocks of one grid.
    located = [i for i, name in enumerate(table.columns) if letter_of_name(name) in ("x", "y") or name.lower() == "z"]
    repeats = len(zones) > 1 and all(np.array_equal(zone[located], zones[0][located]) for zone in zones)
    if (is_timed or repeats) and not any(name == "t" or name.lower() == "time" for name in table.columns):
        stamps = np.array(times if is_timed else range(len(zones)), float)
        table.columns["time"] = np.repeat(stamps, [zone.shape[1] for zone in zones])
    else:
        table.time = times[0]
    return table


def _parse_zone(header: str, body: str, width: int) -> np.ndarray:
    """The zone's values as (variable, point)."""
    for pattern, refusal in _UNREAD.items():
        if re.search(pattern, header, re.IGNORECASE):
            raise InputError(refusal)
    has_decimal_commas = find_delimiter(body.splitlines()) != "," and "." not in body
    body = body.translate(str.maketrans(",;Dd", (". " if has_decimal_commas else "  ") + "ee"))
    tokens = body.split()
    # "3*1.5" stands for three times 1.5.
    repeats = [int(token.partition("*")[0]) if "*" in token else 1 for token in tokens] if "*" in body else None
    held = sum(repeats) if repeats else len(tokens)
    sizes = [int(size) for size in re.findall(r"\b[IJK]\s*=\s*(\d+)", header, re.IGNORECASE)]
    claimed = width * (math.prod(sizes) if sizes else -(-held // width))
    if claimed != held:
        cause = "truncated: " if claimed > held else ""
        raise InputError(f"{cause}a zone's header claims {claimed:,} values and it holds {held:,}; {COPY_AGAIN}")
    require_memory(8 * held)
    try:
        values = np.array([token.rpartition("*")[2] for token in tokens] if repeats else tokens, float)
    except ValueError as error:
        raise InputError(f"a zone holds something other than numbers ({error}); write nan for a gap") from None
    values = np.repeat(values, repeats) if repeats else values
    # The default packing changed between Tecplot's versions, so a zone that names none is judged by its first line.
    packing = re.search(r"\b(?:F|DATAPACKING)\s*=\s*(\w+)", header, re.IGNORECASE)
    is_block = packing[1].upper() == "BLOCK" if packing else len(body.partition("\n")[0].split()) != width
    return values.reshape(width, -1) if is_block else values.reshape(-1, width).T
