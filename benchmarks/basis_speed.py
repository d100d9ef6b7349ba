"""Milliseconds per snapshot of `basis.repair`, beside `numpy.linalg.lstsq` and one read of the basis."""

import itertools
import sys
import time
from functools import partial

import numpy as np

import pyrecon
from benchmarks.common import best_time, parse_shape, print_header, print_row, remove_at_random, waves

RANK, TRAINING, NEW = 50, 120, 16
CLUTTER_BYTES = 1 << 27


def per_call(call, inputs, calls):
    def run():
        for snapshot in itertools.islice(itertools.cycle(inputs), calls):
            call(snapshot)

    return 1e3 * best_time(run, 5) / calls


def from_memory(call, inputs):
    """The median time when other work has emptied the caches before each call."""
    clutter, times = np.ones(CLUTTER_BYTES, np.uint8), []
    for snapshot in inputs:
        clutter += 1
        start = time.perf_counter()
        call(snapshot)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def least_squares(modes, mean, snapshot):
    values = snapshot.ravel().copy()
    known = ~np.isnan(values)
    coefficients = np.linalg.lstsq(modes[known], values[known] - mean[known])[0]
    values[~known] = mean[~known] + modes[~known] @ coefficients
    return values


def measure(shape, dtype):
    series = waves((*shape, TRAINING + NEW), dtype)
    basis = pyrecon.fit_basis(series[..., :TRAINING], RANK)
    time.sleep(0.5)  # until the threads of BLAS stop spinning
    truth = np.ascontiguousarray(np.moveaxis(series[..., TRAINING:], -1, 0))
    changing = np.ascontiguousarray(np.moveaxis(remove_at_random(series[..., TRAINING:].copy()), -1, 0))
    fixed = np.where(np.isnan(changing[0]), np.nan, truth)
    new_mask, cached = per_call(basis.repair, changing, 3 * NEW), per_call(basis.repair, fixed, 100)
    uncached = from_memory(basis.repair, fixed)

    modes, mean = np.ascontiguousarray(basis.modes.reshape(-1, RANK)), basis.mean.ravel().astype(dtype)
    lstsq = per_call(partial(least_squares, modes, mean), changing, 2)
    # The quickest read that NumPy has: a product with a vector, on all cores, in the better of two layouts.
    rows, ones = np.ascontiguousarray(modes.T), np.ones(RANK, dtype)
    reads = (lambda _: modes @ ones, lambda _: ones @ rows)
    cached_read = min(per_call(read, fixed, 50) for read in reads)
    uncached_read = min(from_memory(read, fixed) for read in reads)
    ratios = (lstsq / new_mask, uncached / uncached_read, cached / cached_read)
    print_row(shape, np.dtype(dtype).name, new_mask, ratios[0], uncached, ratios[1], cached, ratios[2])


if __name__ == "__main__":
    print_header(
        "snapshot", "type", "new mask", "times faster than lstsq", "same mask, from memory", "reads", "cached", "reads"
    )
    for text in sys.argv[1:] or ["2x301x111", "2x41x36", "3x50x40x32"]:
        for dtype in (np.float32, np.float64):
            measure(parse_shape(text), dtype)
