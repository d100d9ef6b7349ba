"""Iterations and error on real series with 40% gaps, beside a plain NumPy transcription of the paper's loop."""

import argparse
import warnings

import numpy as np

import pyrecon
from benchmarks import common
from tests.reference import paper_loop

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds cases.py and its data")
    parser.add_argument("--rank", type=int, default=10)
    arguments = parser.parse_args()
    cases, _ = common.load_cases(arguments.folder)
    warnings.simplefilter("ignore", pyrecon.ConvergenceWarning)
    common.print_header("series", "method", "iterations", "paper's loop", "error, %", "paper's loop, %")
    for name in cases.SERIES:
        truth = cases.load(name)
        lost = cases.gaps(truth, "random")
        gappy = np.where(lost, np.nan, truth)
        options = {"rank": arguments.rank, "max_iter": 500, "solid": cases.solid(truth)}
        start = pyrecon.repair(gappy, "linear", solid=options["solid"]).data
        for method in ("svd", "hosvd"):
            ours = pyrecon.repair(gappy, method, **options)
            paper, iterations = paper_loop(gappy, start, arguments.rank, method, max_iter=500)
            errors = (cases.error(truth, filled, lost) for filled in (ours.data, paper))
            common.print_row(name, method, ours.iterations, iterations, *errors)
