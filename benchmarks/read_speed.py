"""Time `pyrecon.read` on a folder of PIV text files against a loop over `numpy.loadtxt`.

python -m benchmarks.read_speed [LAYOUT ...]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import best_time, print_header, print_row
from pyrecon.files.reading import read

FILES, NX, NY = 2000, 41, 43
FIRST_READ = """import sys, timeit
from pyrecon import read
print(timeit.timeit(lambda: read(sys.argv[1]), "import gc; gc.enable()", number=1))"""
# The ending, the header, the format of a row, and the delimiter for loadtxt.
LAYOUTS = {
    "Insight": (
        ".vec",
        f'TITLE="run" VARIABLES="X pixel", "Y pixel", "U pixel", "V pixel", "CHC", ZONE I={NX}, J={NY}, F=POINT',
        "%f, %f, %f, %f, %d",
        ",",
    ),
    "OpenPIV": (".txt", "# x\ty\tu\tv\tflags", "\t".join(["%.4e"] * 5), None),
    "savetxt": (".txt", "# x y u v flags", " ".join(["%.18e"] * 5), None),
}


def write_series(folder: Path, ending: str, header: str, row: str) -> None:
    rng = np.random.default_rng(0)
    y, x = 32.0 * np.mgrid[1 : NY + 1, 1 : NX + 1].reshape(2, -1)
    rejected = rng.random((4 * x.size, 1)) < 0.1
    flags = np.where(rejected, -1, 1) if ending == ".vec" else rejected
    # Formatting takes far longer than reading, so files draw their rows from a stock.
    numbers = np.column_stack([np.tile(x, 4), np.tile(y, 4), rng.normal(size=(len(flags), 2)), flags])
    stock = np.array([f"{row}\n" % tuple(values) for values in numbers], object).reshape(4, -1)
    for index in range(FILES):
        rows = stock[rng.integers(4, size=x.size), np.arange(x.size)]
        (folder / f"run{index}{ending}").write_text("".join([f"{header}\n", *rows]))


def loadtxt_loop(folder: Path, delimiter: str | None) -> np.ndarray:
    return np.stack([np.loadtxt(path, skiprows=1, delimiter=delimiter) for path in sorted(folder.iterdir())])


def main(layouts: list[str]) -> None:
    print_header("Layout", "First `read`, s", "`read`, s", "`loadtxt` loop, s", "Ratio, first", "Ratio")
    for layout in layouts:
        ending, header, row, delimiter = LAYOUTS[layout]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_series(folder, ending, header, row)
            first = float(subprocess.check_output([sys.executable, "-c", FIRST_READ, folder]))
            ours = best_time(partial(read, folder))
            loop = best_time(partial(loadtxt_loop, folder, delimiter))
        print_row(layout, first, ours, loop, loop / first, loop / ours)


if __name__ == "__main__":
    main(sys.argv[1:] or list(LAYOUTS))
