"""The twin decoder's grid search beside training each setting in turn: python -m benchmarks.grid_search [FILE.npy]

Both run on the default grid at factor 4. Each compiles its own steps, and the full search reuses them too.
"""

import itertools
import sys
import time

import jax
import numpy as np

import pyrecon
from benchmarks.common import print_header, print_row, waves
from pyrecon.learning.twin_settings import DEFAULT_GRID


def main(fine: np.ndarray) -> None:
    grids = {
        "pruned": [{"search": True}],
        "each in turn": [
            dict(zip(DEFAULT_GRID, row, strict=True)) for row in itertools.product(*DEFAULT_GRID.values())
        ],
    }
    pyrecon.train(fine, 4, "twin_decoder", epochs=1)
    print_header("search", "seconds", "CPU seconds", "epochs", "best validation loss")
    for name, runs in grids.items():
        jax.clear_caches()
        wall, cpu = time.perf_counter(), time.process_time()
        trials = [trial for run in runs for trial in pyrecon.train(fine, 4, "twin_decoder", **run).trials]
        seconds = time.perf_counter() - wall, time.process_time() - cpu
        print_row(name, *seconds, sum(t["epochs"] for t in trials), min(t["validation_loss"] for t in trials))


if __name__ == "__main__":
    main(np.load(sys.argv[1]) if sys.argv[1:] else waves((2, 41, 37, 128), count=8))
