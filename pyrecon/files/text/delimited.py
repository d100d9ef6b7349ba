"""Rows of separated numbers below any header: CSV, plain matrices, and OpenPIV, PIVlab and DaVis exports."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from pyrecon.api.names import letter_of_name
from pyrecon.errors import InputError
from pyrecon.files.problems import COPY_AGAIN, point_out
from pyrecon.files.text.table import SPREADSHEET_ENDINGS, TIME_IN_HEADER, Table, named_table, split_heading

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_NUMERAL = re.compile(r'[-+"\d., ]+(e[-+]?\d+)?"?|[-+]?(nan|inf)', re.IGNORECASE)
_EMPTY = ["", "NaN", "nan", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "--"]
# A spreadsheet's error in the first cell, such as #N/A or #DIV/0!, begins no comment.
_COMMENT = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]))")
_DAVIS = re.compile(r"#DaVis\s+\S+\s+(\S+(?: vector field)?)((?:\s+\d+)*)(.*)", re.IGNORECASE)
_LONGEST_HEADER = 1000  # lines


def parse_delimited(path: Path, lines: list[str]) -> Table | np.ndarray:
    """A table where the columns have names or begin with a grid's x and y, and otherwise a matrix."""
    delimiter = find_delimiter(lines)
    start, headings = _find_header(lines, delimiter)
    header = "\n".join(lines[:start])
    columns = _parse_rows(path, lines, start, delimiter, headings)
    layout = {"header_lines": start, "delimiter": delimiter}
    if davis := _DAVIS.search(header):
        return named_table(_davis_headings(davis, columns), list(columns.values()), program="DaVis", **layout)
    if headings is None:
        matrix = np.column_stack(list(columns.values()))
        if not _begins_with_grid(matrix):
            _point_out_empty_edges(path, lines, delimiter, matrix.shape)
            return matrix
        headings = ["x", "y", *(["value"] if len(columns) == 3 else ["u", "v"]), *[""] * len(columns)]
    table = named_table([headings[index] for index in columns], list(columns.values()), **layout)
    if "pivlab" in header.lower():
        table.program, table.is_complete = "PIVlab", True
    table.may_be_cut = table.is_complete or (bool(lines[-1]) and path.suffix.lower() not in SPREADSHEET_ENDINGS)
    if stamp := TIME_IN_HEADER.search(header):
        table.time = float(stamp[1])
    return table


def find_delimiter(lines: list[str]) -> str | None:
    """Judge by the last rows, which are surely data. None stands for any run of blanks."""
    rows = (line.strip() for line in reversed(lines))
    data = (row for row in rows if len(_NUMBER.findall(row.replace(",", " "))) > 1 and not _COMMENT.match(row))
    last = next(data, "")
    if found := next((mark for mark in ";|\t" if mark in last and ",\t" not in last), None):
        return found
    # Blanks between numbers make any comma a decimal one. The blank before a clock time does not count.
    return "," if "," in last and not re.search(r"\d +[-+]?\d+(?![\d:])", last) else None


def _fields(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None and "Vector type [-]" in line:  # PIVlab's headings have blanks, and each has a unit
        return re.findall(r"\S[^]]*]", line)
    if delimiter is None:  # a unit belongs to the name before it
        return re.findall(r'"[^"]*"|\S+(?: +[\[(][^\])]*[\])])?', line)
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _trimmed(fields: list[str]) -> list[str]:
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _find_header(lines: list[str], delimiter: str | None) -> tuple[int, list[str] | None]:
    """The index of the first line of data, and the column headings above it."""
    headings, unknown = None, None
    for index, line in enumerate(lines[:_LONGEST_HEADER]):
        fields = _trimmed(_fields(line, delimiter))
        is_comment = _COMMENT.match(line)
        numbers = sum(bool(_NUMBER.fullmatch(field.strip('"'))) for field in fields)
        # A row with one bad cell is still data, so that the refusal can name the cell.
        words = sum(field not in _EMPTY and not _NUMERAL.fullmatch(field) for field in fields)
        is_matrix_row = len(_fields(line, delimiter)) > 1 and (not words or (delimiter and words < numbers))
        if numbers and not is_comment and (headings or is_matrix_row):
            if not headings and unknown and len(unknown) == len(fields):
                raise InputError(
                    f"no x and y among the columns ({', '.join(unknown[:8])}); "
                    "name the position columns so, or remove the header from a plain matrix"
                )
            return index, headings
        # A comment's headings need not be separated as the numbers are.
        for names in (_trimmed(_fields(line.lstrip("#% "), mark)) for mark in (delimiter, None)):
            letters = {letter_of_name(split_heading(name)[0]) for name in names} - {None, "c"}
            if len(letters) > 1 and letters & {"x", "y"} and not numbers and not _DAVIS.match(line):
                headings = names
                break
        if fields and not is_comment:
            unknown = fields
    raise InputError("found no rows of two or more numbers; export a table with x, y and value columns, or a matrix")


def _parse_rows(
    path: Path, lines: list[str], start: int, delimiter: str | None, headings: list[str] | None
) -> dict[int, np.ndarray]:
    """The numeric columns, by position."""
    # In a matrix a row of empty cells is a row of gaps; in a table it is nothing.
    blank = " \t" + (f'{delimiter}"' if delimiter and headings else "")
    rows = {
        number: line
        for number, line in enumerate(lines[start:], start + 1)
        if line.strip(blank) and not _COMMENT.match(line)
    }
    while not next(reversed(rows.values())).strip(f" {delimiter or ''}"):
        rows.popitem()
    numbers = list(rows)
    counts = np.array([row.count(delimiter) + 1 if delimiter else len(row.split()) for row in rows.values()])
    width = len(headings) if headings else int(counts[0])
    if (short := np.flatnonzero(counts < width)).size:
        raise InputError(
            f"line {numbers[short[0]]} has {counts[short[0]]} of {width} values, as in a truncated file; "
            f"complete or remove the line, or {COPY_AGAIN}"
        )
    body = "\n".join(rows.values())
    has_decimal_commas = delimiter != "," and "," in body
    frame = pd.read_csv(
        io.StringIO(body),
        sep=delimiter or r"\s+",
        names=range(counts.max()),
        decimal="," if has_decimal_commas and not re.search(r"\d\.\d", body) else ".",
        na_values=_EMPTY,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    if (long := np.flatnonzero(frame.iloc[:, width:].notna().any(axis=1))).size:
        raise InputError(
            f"line {numbers[long[0]]} has more than {width} values; "
            "give every column a heading, and separate by semicolons where the commas are decimal"
        )
    if not headings and frame[width - 1].isna().all() and all(row[-1] == delimiter for row in rows.values()):
        width -= 1  # a separator ends every row
    columns = {}
    for index in range(width):
        heading = headings[index] if headings else f"column {index + 1}"
        if not heading:  # the row numbers that pandas and R write
            continue
        if (column := _numeric(frame[index], heading, numbers, may_be_text=bool(headings))) is not None:
            columns[index] = column
        else:
            point_out(path, f"left out the column '{heading}', which holds text")
    return columns


def _numeric(column: pd.Series, heading: str, line_numbers: list[int], may_be_text: bool) -> np.ndarray | None:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float)
    text = column.astype("string").str.strip().replace(_EMPTY, None)
    values = pd.to_numeric(text.str.lower().replace({"true": "1", "false": "0"}), errors="coerce").astype(float)
    advice = "write plain numbers with one kind of decimal mark and no thousands marks, and leave gaps empty"
    letter = letter_of_name(split_heading(heading)[0])
    if letter == "t" and values.isna().all():
        values = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
        advice = "write times as numbers, or as dates like 2024-01-31T12:00:00"
    elif may_be_text and not letter and values.isna().all() and not text.str.match(r"\W*\d").any():
        return None
    if (bad := np.flatnonzero(values.isna() & text.notna())).size:
        # One stray word leaves a column of decimal commas unparsed, and is the value to name.
        row = next((row for row in bad if not _NUMBER.fullmatch(text.iloc[row])), bad[0])
        raise InputError(f"line {line_numbers[row]} has '{text.iloc[row][:40]}' under {heading}; {advice}")
    return values.to_numpy()


def _point_out_empty_edges(path: Path, lines: list[str], delimiter: str | None, shape: tuple[int, ...]) -> None:
    """Empty cells around a matrix are usually a spreadsheet's padding, but could be gaps."""
    rows = [line for line in lines if delimiter and delimiter in line and not _COMMENT.match(line)]
    if delimiter and rows:
        has_empty_row = not all(row.strip(f" {delimiter}") for row in (rows[0], rows[-1]))
        if has_empty_row or rows[-1].count(delimiter) >= shape[1]:
            point_out(
                path, f"left out empty rows or a column at the edge of a {shape} matrix; write nan for gaps there"
            )


def _begins_with_grid(matrix: np.ndarray) -> bool:
    if not 3 <= matrix.shape[1] <= 8 or np.isnan(matrix[:, :2]).any():
        return False
    nx, ny = (len(np.unique(column)) for column in matrix.T[:2])
    if min(nx, ny) < 2 or nx * ny > 2 * len(matrix) or max(nx, ny) == len(matrix):
        return False
    if len(np.unique(matrix[:, :2], axis=0)) >= 0.9 * len(matrix):
        return True
    if len(matrix) == nx * ny * len(np.unique(matrix[:, 2])) == len(np.unique(matrix[:, :3], axis=0)):
        raise InputError("the third column could be z or time; add a header line such as 'x y t u v'")
    return False


def _davis_headings(header: re.Match[str], columns: dict[int, np.ndarray]) -> list[str]:
    """The line reads: version, kind, vector spacing, the grid's sizes, then in quotes each column's heading or,
    before DaVis 10, each quantity's label and unit."""
    quoted = re.findall(r'"([^"]*)"', header[3])
    is_headed = len(quoted) == len(columns) and [split_heading(text)[0] for text in quoted[:2]] == ["x", "y"]
    names = {4: "xyuv", 5: "xyuvw", 6: "xyzuvw"}.get(len(columns), "")
    if "vector" not in header[1].lower() or not (is_headed or names):
        raise InputError(f"a DaVis {header[1]} export of {len(columns)} columns is not read; export vectors as text")
    claimed, held = int(np.prod([float(size) for size in header[2].split()[1:]])), len(columns[0])
    if claimed > held:
        raise InputError(f"truncated: its header claims {claimed:,} vectors and it holds {held:,}; {COPY_AGAIN}")
    units = quoted[1::2] or [""]
    return quoted if is_headed else [f"{name} [{units[0] if name in 'xyz' else units[-1]}]" for name in names]
