"""One text file as a Dataset."""

from pathlib import Path

import numpy as np
import xarray as xr

from pyrecon.errors import InputError
from pyrecon.files.arrays import BARE_NAME, unlabelled
from pyrecon.files.problems import point_out, require_memory
from pyrecon.files.text.delimited import parse_delimited
from pyrecon.files.text.gridding import find_grid, to_dataset
from pyrecon.files.text.table import Table
from pyrecon.files.text.tecplot import is_tecplot, parse_tecplot

_MEMORY_PER_BYTE_OF_TEXT = 12


def read_text(path: Path) -> xr.Dataset:
    parsed = parse_text(path)
    if isinstance(parsed, Table):
        return to_dataset(parsed, find_grid(path, parsed))
    rows, columns = parsed.shape
    if 3 <= columns <= 6 and rows > 10 * columns:
        point_out(path, "read as a plain matrix; if its first columns are positions, add a header such as 'x y u v'")
    return unlabelled({BARE_NAME: parsed})


def parse_text(path: Path) -> Table | np.ndarray:
    require_memory(_MEMORY_PER_BYTE_OF_TEXT * path.stat().st_size)
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("−", "-")
    if "\0" in text:
        raise InputError("it is binary or UTF-16, not UTF-8 text; export it as ASCII or UTF-8")
    return parse_tecplot(text) if is_tecplot(text) else parse_delimited(path, text.split("\n"))
