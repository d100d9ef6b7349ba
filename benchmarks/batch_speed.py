"""A batch from a fresh process, with start-up and files, beside a warm loop over the same arrays in memory.

python -m benchmarks.batch_speed [--files 200] [--looped N] [--method auto] [--rank N] [--data FILE.npy]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import pyrecon
from benchmarks.common import best_time, print_header, print_row, remove_at_random, waves

SHAPE = (2, 36, 70, 100)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--looped", type=int, help="time the loop on this many of the arrays, and scale it up")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--rank", type=int)
    parser.add_argument("--data", help="a complete series, in place of synthetic waves")
    options = parser.parse_args()
    field = np.load(options.data) if options.data else waves(SHAPE)
    arrays = [remove_at_random(field.copy(), seed=seed) for seed in range(options.files)]
    looped = arrays[: options.looped]

    def loop() -> None:
        for array in looped:
            pyrecon.repair(array, options.method, rank=options.rank)

    pyrecon.repair(arrays[-1], options.method, rank=options.rank)
    loop_time = best_time(loop, 1) * len(arrays) / len(looped)
    with tempfile.TemporaryDirectory() as folder:
        for number, array in enumerate(arrays):
            np.save(Path(folder, f"{number}.npy"), array)
        command = [sys.executable, "-m", "pyrecon", "batch", "repair", folder, "-o", f"{folder}/out"]
        command += ["--rank", str(options.rank)] if options.rank else []

        def batch() -> None:
            subprocess.run([*command, "--method", options.method], check=True, stdout=subprocess.DEVNULL)

        batch_time, resume_time = best_time(batch, 1), best_time(batch, 1)
    print_header("Method", "Files", "Loop, s", "Batch, s", "Speed of the batch", "Run again, s")
    print_row(options.method, len(arrays), loop_time, batch_time, f"{loop_time / batch_time:.0%}", resume_time)


if __name__ == "__main__":
    main()
