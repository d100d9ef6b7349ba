"""Time, peak memory and error of a command on long series under limits of memory. Linux only.

python -m benchmarks.streaming 2x128x128x400 2x128x128x4000 --memory 500MB 8GB -- repair --method linear
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import parse_shape, print_header, print_row, remove_at_random, waves

# A child's own peak: that in its resource usage starts at its parent's size.
_MEASURED = (
    "import atexit, pathlib, sys, pyrecon.cli.main as cli;"
    "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text(), file=sys.stderr)); cli.main()"
)
_MOST_VALUES = 1 << 27


def make_input(path: Path, shape: tuple[int, ...], upscales: bool) -> np.ndarray:
    """Returns the truth, which repeats in time if it would be large. For `upscale`, every other point is kept."""
    truth = waves((*shape[:-1], min(shape[-1], _MOST_VALUES // np.prod(shape[:-1]))))
    given = truth[(slice(None), *[slice(None, None, 2)] * (len(shape) - 2))] if upscales else truth
    stored = np.lib.format.open_memmap(path, "w+", truth.dtype, (*given.shape[:-1], shape[-1]))
    for row in range(given.shape[1]):
        values = given[:, row : row + 1].take(np.arange(shape[-1]), -1, mode="wrap")
        stored[:, row : row + 1] = values if upscales else remove_at_random(values, seed=row)
    stored.flush()
    return truth


def rms_error(path: Path, truth: np.ndarray) -> float:
    result, squares = np.load(path, mmap_mode="r"), 0.0
    for row in range(truth.shape[1]):
        exact = truth[:, row].take(np.arange(result.shape[-1]), -1, mode="wrap")
        squares += np.square(result[:, row] - exact).sum(dtype=float)
    return float(np.sqrt(squares / result.size))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("shapes", nargs="+", type=parse_shape, help="of the result; odd in space for upscale")
    parser.add_argument("--memory", nargs="+", required=True)
    split = sys.argv.index("--")
    options, arguments = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    upscales = arguments[0] == "upscale"
    print_header("Result", "GB", "--memory", "Chunks", "Peak, MB", "Time, s", "RMS error")
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in.npy"), Path(folder, "out.npy")
            truth = make_input(source, shape, upscales)
            for memory in options.memory:
                line = [*arguments, source, "-o", target, "--json", "--memory", memory, *["--factor=2"] * upscales]
                start = time.perf_counter()
                done = subprocess.run([sys.executable, "-c", _MEASURED, *line], capture_output=True, text=True)
                seconds = time.perf_counter() - start
                if done.returncode:
                    sys.exit(done.stderr.partition("Name:")[0])
                peak = int(done.stderr.partition("VmHWM:")[2].split()[0]) * 1024e-6
                chunks, size = json.loads(done.stdout).get("chunks", 1), target.stat().st_size / 1e9
                print_row(shape, size, memory, chunks, peak, seconds, f"{rms_error(target, truth):.4g}")
                target.unlink()


if __name__ == "__main__":
    main()
