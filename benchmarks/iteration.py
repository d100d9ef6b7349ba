"""Milliseconds per gappy iteration at rank 10 with 40% gaps, beside TensorLy and a copy of the array."""

import argparse
import time
import warnings

import numpy as np
from tensorly.decomposition import tucker

import pyrecon
from benchmarks import common
from benchmarks.peers import RANK, tucker_ranks


def our_iteration(gappy: np.ndarray, method: str) -> float:
    stamps: list[float] = []
    with warnings.catch_warnings(action="ignore", category=pyrecon.ConvergenceWarning):
        pyrecon.repair(
            gappy, method, rank=RANK, tol=0, max_iter=16, callback=lambda _: stamps.append(time.perf_counter())
        )
    return float(np.median(np.diff(stamps)))


def tensorly_iteration(gappy: np.ndarray) -> float:
    """The difference between runs of three iterations and of one leaves out the set-up."""
    mask = np.isfinite(gappy).astype(gappy.dtype)
    zeros = np.nan_to_num(gappy)
    ranks = tucker_ranks(gappy)

    def run(iterations: int) -> float:
        options = {"n_iter_max": iterations, "init": "random", "tol": 0, "random_state": 0}
        return common.best_time(lambda: tucker(zeros, ranks, mask=mask, **options), repeats=1)

    run(1)
    return (run(3) - run(1)) / 2


def measure(shape: tuple[int, ...]) -> None:
    gappy = common.remove_at_random(common.waves(shape))
    target = gappy.copy()
    copy = common.best_time(lambda: np.copyto(target, gappy))
    hosvd, svd = our_iteration(gappy, "hosvd"), our_iteration(gappy, "svd")
    double = our_iteration(gappy.astype(np.float64), "hosvd")
    peer = tensorly_iteration(gappy)
    common.print_row(shape, 1e3 * copy, 1e3 * hosvd, 1e3 * svd, 1e3 * peer, peer / hosvd, double / hosvd)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=common.parse_shape, help="such as 2x56x62x6297")
    shapes = parser.parse_args().shapes or common.PAPER_SHAPES + common.ODD_SHAPES
    common.print_header("shape", "copy", "HOSVD", "SVD", "TensorLy", "TensorLy ÷ HOSVD", "float64 ÷ float32")
    for shape in shapes:
        measure(shape)
