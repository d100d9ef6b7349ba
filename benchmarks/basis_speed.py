"""Milliseconds per snapshot of `basis.repair`, beside `numpy.linalg.lstsq` and one read of the basis."""

import itertools
import sys
from functools import partial

import numpy as np

import pyrecon
from benchmarks.common import best_time, parse_shape, print_header, print_row, remove_at_random, waves

RANK, TRAINING, NEW = 50, 120, 16


def per_call(call, inputs, calls):
    def run():
        for snapshot in itertools.islice(itertools.cycle(inputs), calls):
            call(snapshot)

    return 1e3 * best_time(run, 5) / calls


def least_squares(modes, mean, snapshot):
    values = snapshot.ravel().copy()
    known = ~np.isnan(values)
    coefficients = np.linalg.lstsq(modes[known], values[known] - mean[known])[0]
    values[~known] = mean[~known] + modes[~known] @ coefficients
    return values


def measure(shape, dtype):
    series = waves((*shape, TRAINING + NEW), dtype)
    basis = pyrecon.fit_basis(series[..., :TRAINING], RANK)
    truth = np.ascontiguousarray(np.moveaxis(series[..., TRAINING:], -1, 0))
    changing = np.ascontiguousarray(np.moveaxis(remove_at_random(series[..., TRAINING:].copy()), -1, 0))
    fixed = np.where(np.isnan(changing[0]), np.nan, truth)
    new_mask, same_mask = per_call(basis.repair, changing, NEW), per_call(basis.repair, fixed, 100)

    modes, mean = np.ascontiguousarray(basis.modes.reshape(-1, RANK)), basis.mean.ravel().astype(dtype)
    lstsq = per_call(partial(least_squares, modes, mean), changing, 2)
    # The quickest read that NumPy has: a product with a vector, on all cores, from wherever the cache keeps it.
    rows, ones = np.ascontiguousarray(modes.T), np.ones(RANK, dtype)
    read = min(per_call(lambda _: modes @ ones, fixed, 50), per_call(lambda _: ones @ rows, fixed, 50))
    print_row(shape, np.dtype(dtype).name, new_mask, lstsq, lstsq / new_mask, same_mask, read, same_mask / read)


if __name__ == "__main__":
    print_header("snapshot", "type", "new mask", "lstsq", "times faster", "same mask", "one read", "reads")
    for text in sys.argv[1:] or ["2x301x111", "2x41x36", "3x50x40x32"]:
        for dtype in (np.float32, np.float64):
            measure(parse_shape(text), dtype)
