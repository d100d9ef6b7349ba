"""Milliseconds of the quickest gappy iteration at rank 10 with 40% gaps, beside TensorLy and a copy of the array."""

import argparse
import time
import warnings
from contextlib import redirect_stdout
from types import SimpleNamespace

import numpy as np
from tensorly.decomposition import tucker

import pyrecon
from benchmarks import common
from benchmarks.peers import RANK, tucker_ranks

_PEER_VALUES = 200_000_000  # that TensorLy is timed on


def our_iteration(gappy: np.ndarray, method: str) -> float:
    stamps: list[float] = []
    with warnings.catch_warnings(action="ignore", category=pyrecon.ConvergenceWarning):
        pyrecon.repair(
            gappy, method, rank=RANK, tol=0, max_iter=16, callback=lambda _: stamps.append(time.perf_counter())
        )
    return float(np.diff(stamps).min())


def tensorly_iteration(gappy: np.ndarray) -> float:
    """It has no callback, but prints a line after each iteration from the third on."""
    stamps: list[float] = []
    lines = SimpleNamespace(write=lambda text: text == "\n" and stamps.append(time.perf_counter()))
    mask = np.isfinite(gappy).astype(gappy.dtype)
    options = {"n_iter_max": 3 + max(2, _PEER_VALUES // gappy.size), "init": "random", "tol": 0, "random_state": 0}
    with redirect_stdout(lines):
        tucker(np.nan_to_num(gappy), tucker_ranks(gappy), mask=mask, verbose=True, **options)
    return float(np.diff(stamps).min())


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
