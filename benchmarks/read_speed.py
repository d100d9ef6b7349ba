"""Time `pyrecon.read` on a folder of PIV text files against a loop over `numpy.loadtxt`.

python benchmarks/read_speed.py [FILES]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pyrecon.files.reading import read

NX, NY = 41, 43
# Program: the ending, the header, the format of a row, and the delimiter for loadtxt.
LAYOUTS = {
    "Insight": (
        ".vec",
        f'TITLE="run" VARIABLES="X pixel", "Y pixel", "U pixel", "V pixel", "CHC", ZONE I={NX}, J={NY}, F=POINT',
        "%f, %f, %f, %f, %d",
        ",",
    ),
    "OpenPIV": (".txt", "# x\ty\tu\tv\tflags", "\t".join(["%.4e"] * 5), None),
}


def write_series(folder: Path, count: int, ending: str, header: str, row: str) -> None:
    rng = np.random.default_rng(0)
    y, x = 32.0 * np.mgrid[1 : NY + 1, 1 : NX + 1].reshape(2, -1)
    for index in range(count):
        rejected = rng.random(x.size) < 0.1
        flags = np.where(rejected, -1, 1) if ending == ".vec" else rejected
        numbers = np.column_stack([x, y, *rng.normal(size=(2, x.size)), flags]).ravel().tolist()
        (folder / f"run{index}{ending}").write_text(f"{header}\n" + (f"{row}\n" * x.size) % tuple(numbers))


def loadtxt_loop(folder: Path, delimiter: str | None) -> np.ndarray:
    return np.stack([np.loadtxt(path, skiprows=1, delimiter=delimiter) for path in sorted(folder.iterdir())])


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(count: int) -> None:
    for program, (ending, header, row, delimiter) in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_series(folder, count, ending, header, row)
            first = seconds(partial(read, folder))
            calls = partial(read, folder), partial(loadtxt_loop, folder, delimiter)
            ours, loop = np.median([[seconds(call) for call in calls] for _ in range(5)], axis=0)
        print(f"{program}: read {ours:.3f} s (first call {first:.3f} s), loadtxt {loop:.3f} s, {loop / ours:.1f}×")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
