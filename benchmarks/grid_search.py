"""The grid search, or each of its settings in turn: python -m benchmarks.grid_search pruned|full [FILE.npy]

Both take the default grid at factor 4. Their times include compilation, and both reuse whatever they have compiled.
"""

import itertools
import sys
import time

import jax
import numpy as np

import pyrecon
from benchmarks.common import print_header, print_row, waves
from pyrecon.learning.twin_settings import DEFAULT_GRID


def main(kind: str, fine: np.ndarray) -> None:
    each = [dict(zip(DEFAULT_GRID, row, strict=True)) for row in itertools.product(*DEFAULT_GRID.values())]
    runs = {"pruned": [{"search": True}], "full": each}[kind]
    pyrecon.train(fine, 4, "twin_decoder", epochs=1)
    jax.clear_caches()
    start = time.perf_counter()
    trials = [trial for run in runs for trial in pyrecon.train(fine, 4, "twin_decoder", **run).trials]
    seconds = time.perf_counter() - start
    print_header("search", "seconds", "epochs", "best validation loss")
    print_row(kind, seconds, sum(t["epochs"] for t in trials), min(t["validation_loss"] for t in trials))


if __name__ == "__main__":
    main(sys.argv[1], np.load(sys.argv[2]) if sys.argv[2:] else waves((2, 33, 29, 100), count=4))
