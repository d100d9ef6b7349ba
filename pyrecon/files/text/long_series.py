"""The fast way through a long series of text files that all have the first one's layout."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr

from pyrecon.files.arrays import plain_variable
from pyrecon.files.problems import naming, require_memory
from pyrecon.files.series import in_time_order, report_copies
from pyrecon.files.sources import format_of
from pyrecon.files.text.gridding import find_grid, to_dataset
from pyrecon.files.text.reader import parse_text
from pyrecon.files.text.table import TIME_IN_HEADER, Table
from pyrecon.kernels.runtime import thread_count

# With fewer files, parsing the first one twice, when the others turn out to be unlike it, costs more than is saved.
FEWEST_FILES = 8
_FILES_A_TASK = 16


def read_long_series(paths: list[Path]) -> xr.Dataset | None:
    """The series, or None if any file is not plainly like the first: the general reader then reads or refuses it."""
    if len(paths) < FEWEST_FILES:
        return None
    with naming(paths[0]):
        table = parse_text(paths[0]) if format_of(paths[0]) == "text" else None
        if not isinstance(table, Table):
            return None
        grid = find_grid(paths[0], table)
        names = [name for name in table.columns if name not in grid.positions]
        cell_count = int(np.prod(list(grid.sizes.values())))
        if "time" in grid.coords or not names or len(grid.cells) != cell_count or len(set(grid.cells)) < cell_count:
            return None
        require_memory(8 * len(names) * len(paths) * cell_count)
        first = paths[0].read_bytes()

    from _pyrecon import scan_rows

    values = np.empty((len(names), len(paths), cell_count))
    expected = np.column_stack(list(table.columns.values()))
    slots = np.array([names.index(name) if name in names else -1 for name in table.columns])
    outline = _outline(_header(first, table.header_lines))
    times = np.zeros(len(paths))
    delimiter, too_long = table.delimiter or " ", 2 * len(first) + 4096

    def scan_batch(begin: int) -> bool:
        for index, path in enumerate(paths[begin : begin + _FILES_A_TASK], begin):
            with path.open("rb", buffering=0) as stream:
                content = stream.read(too_long)
            header = _header(content, table.header_lines)
            if len(content) == too_long or _outline(header) != outline:
                return False
            if table.time is not None:
                stamp = TIME_IN_HEADER.search(header.decode(errors="replace"))
                if stamp is None:
                    return False
                times[index] = float(stamp[1])
            if not scan_rows(content, len(header), delimiter, expected, slots, grid.cells, values, index):
                return False
        return True

    with ThreadPoolExecutor(min(thread_count(), 8)) as pool:
        try:
            if not all(pool.map(scan_batch, range(0, len(paths), _FILES_A_TASK))):
                return None
        except OSError:
            return None
    report_copies(paths, values[0])
    series = to_dataset(table, grid, dict(zip(names, values, strict=True)))
    if table.time is None:
        return series
    return in_time_order(series.assign_coords(time=plain_variable(["time"], times)), "time", paths)


def _header(content: bytes, lines: int) -> bytes:
    end = 0
    for _ in range(lines):
        end = content.find(b"\n", end) + 1
    return content[:end]


def _outline(header: bytes) -> bytes:
    """Within a series, headers differ in their numbers alone."""
    return header.translate(None, b"0123456789.+-")
