"""Errors on real series, over the best peer's: python -m benchmarks.upscaling_accuracy upscale|learn FOLDER [METHOD]

FOLDER holds the series, their `cases` module and the peers' errors.
"""

import sys
import time

import numpy as np

import pyrecon
from benchmarks.common import load_cases, print_header, print_row


def main(task: str, folder: str, method: str = "auto") -> None:
    cases, baselines = load_cases(folder)
    print_header("series/factor", "error, %", "best peer", "its error, %", "ratio", "seconds")
    ratios = []
    for case, figures in baselines[task].items():
        name, factor = case.split("/")[0], int(case.split("/")[1])
        fine, coarse = cases.lattice(cases.load(name), factor)
        first, start = fine.shape[-1] * 4 // 5 * (task == "learn"), time.perf_counter()
        if task == "learn":
            result = pyrecon.train(fine[..., :first], factor, method).upscale(coarse[..., first:])
        else:
            result = pyrecon.upscale(coarse, factor, method, solid=cases.solid(fine))
        seconds = time.perf_counter() - start
        estimate, scored = (
            np.pad(part, [(0, 0)] * (fine.ndim - 1) + [(first, 0)]) for part in (result.data, result.filled)
        )
        error, (peer, best) = (
            cases.error(fine, estimate, scored),
            min(figures["peers"].items(), key=lambda item: item[1]),
        )
        ratios.append(error / best)
        print_row(case, error, peer, best, f"{ratios[-1]:.2f}", f"{seconds:.1f}")
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
