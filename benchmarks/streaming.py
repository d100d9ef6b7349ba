"""Time, peak memory and error of a command on long series under limits of memory. Linux only.

python -m benchmarks.streaming 2x128x128x400 2x128x128x4000 --memory 500MB 8GB -- repair --method linear
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import PYRECON, run_program
from benchmarks.common import parse_shape, print_header, print_row, remove_at_random, waves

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
                done = run_program(*PYRECON, *line)
                chunks, size = json.loads(done.output).get("chunks", 1), target.stat().st_size / 1e9
                error = f"{rms_error(target, truth):.4g}"
                print_row(shape, size, memory, chunks, done.peak_bytes / 1e6, done.seconds, error)
                target.unlink()


if __name__ == "__main__":
    main()
