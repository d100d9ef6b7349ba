"""Repair on real series. FOLDER holds them, their `cases` module and the peers' errors."""

import argparse
import time
from itertools import product
from typing import Any

import numpy as np
from scipy import ndimage

import pyrecon
from benchmarks import peers
from benchmarks.common import best_time, load_cases, print_header, print_row


def errors(cases: Any, baselines: dict[str, Any], method: str) -> None:
    print_header("series/gaps", "error, %", "best peer", "its error, %", "ratio", "expected ÷ true", "within 1.96 std")
    ratios = []
    for case, figures in baselines["repair"].items():
        name, kind = case.split("/")
        truth = cases.load(name)
        lost = cases.gaps(truth, kind)
        result = pyrecon.repair(np.where(lost, np.nan, truth), method, solid=cases.solid(truth))
        error, (peer, best) = cases.error(truth, result.data, lost), min(figures["peers"].items(), key=lambda p: p[1])
        ratios.append(error / best)
        cells = []
        if method in ("auto", "kriging"):
            misses = np.abs(result.data - truth)
            true = [np.sqrt(np.mean(miss[gaps] ** 2)) for miss, gaps in zip(misses, lost, strict=True)]
            covered = np.mean(misses[lost] <= 1.96 * result.std[lost])
            cells = [", ".join(f"{share:.2f}" for share in result.expected_error / true), f"{covered:.1%}"]
        print_row(case, error, peer, best, f"{ratios[-1]:.2f}", *cells)
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.3f}")


def denoising(cases: Any) -> None:
    """White noise of 20% of the fluctuations. The peers are tuned with the truth in hand."""
    print_header("series", "`denoised`, %", "best truncated SVD, %", "best Gaussian filter, %")
    for name in cases.SERIES:
        truth = cases.load(name)
        fluid = np.isfinite(truth)
        size = np.sqrt(np.nanmean(truth.var(axis=-1, dtype=float)))
        noisy = truth + (0.2 * size * np.random.default_rng(0).standard_normal(truth.shape)).astype(truth.dtype)
        ours = cases.error(truth, pyrecon.repair(noisy, solid=cases.solid(truth)).denoised, fluid)

        rows, clean = (array[fluid[..., 0]].astype(float) for array in (noisy, truth))
        modes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1]
        kept, dropped = (((rows - clean) @ modes) ** 2).sum(axis=0), ((clean @ modes) ** 2).sum(axis=0)
        by_svd = 100 * np.sqrt((np.cumsum(kept - dropped) + dropped.sum()).min() / clean.size) / size

        mean = noisy.mean(axis=-1, keepdims=True)
        by_filter = []
        for space, in_time in product((0, 0.4, 0.5, 0.6, 0.7, 0.85, 1), (0, 0.4, 0.55, 0.7, 1, 1.4)):
            widths = (0, *[space] * (truth.ndim - 2), in_time)
            smooth = ndimage.gaussian_filter(np.nan_to_num(noisy - mean), widths, truncate=3)
            weights = ndimage.gaussian_filter(fluid[..., :1].astype(truth.dtype), widths, truncate=3)
            by_filter.append(cases.error(truth, mean + smooth / np.maximum(weights, 1e-9), fluid))
        print_row(name, ours, float(by_svd), min(by_filter))


def statistics(cases: Any) -> None:
    """Bias of the turbulence statistics after filling 40% of the vectors."""

    def measure(series: np.ndarray) -> np.ndarray:
        u, v = moving = series - series.mean(axis=-1, keepdims=True, dtype=float)
        gradients = sum(np.mean(np.diff(moving, axis=axis) ** 2) for axis in (1, 2))
        return np.array([np.mean(moving**2), np.abs(np.mean(u * v, axis=-1)).mean(), gradients])

    print_header("series", "method", "fluctuation energy", "Reynolds shear stress", "squared gradients")
    for name, method in product(("jet_piv", "groyne_piv"), ("linear", "auto")):
        truth = cases.load(name)
        filled = pyrecon.repair(np.where(cases.gaps(truth, "random"), np.nan, truth), method).data
        print_row(name, method, *(f"{bias:+.2%}" for bias in measure(filled) / measure(truth) - 1))


def dineof(cases: Any) -> None:
    """With 40% of the vectors removed at random, and our code compiled."""
    print_header("series", "auto, s", "pyDINEOF, s", "ratio", "auto's error, %", "pyDINEOF's, %")
    for name in cases.SERIES:
        truth = cases.load(name)
        if truth.ndim == 4:
            gappy = np.where(lost := cases.gaps(truth, "random"), np.nan, truth)
            ours = pyrecon.repair(gappy).data
            seconds, start = best_time(lambda gappy=gappy: pyrecon.repair(gappy), 1), time.perf_counter()
            theirs = peers.pydineof(gappy)
            peer = time.perf_counter() - start
            print_row(name, seconds, peer, peer / seconds, *(cases.error(truth, fill, lost) for fill in (ours, theirs)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["errors", "denoising", "statistics", "dineof"])
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--method", default="auto", help="for the table of errors")
    arguments = parser.parse_args()
    real, peer_errors = load_cases(arguments.folder)
    if arguments.table == "errors":
        errors(real, peer_errors, arguments.method)
    else:
        {"denoising": denoising, "statistics": statistics, "dineof": dineof}[arguments.table](real)
