"""Copies between a series and a box of its rows and snapshots."""

import numpy as np

from pyrecon.kernels.masks import WORD_BITS
from pyrecon.kernels.runtime import compiled, in_threads, row_chunks


def cut_box(series: np.ndarray, missing_bits: np.ndarray | None, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A (row, time) copy, with NaN where `missing_bits` are set or a time is negative."""
    matrix = series.reshape(-1, series.shape[-1])
    bits = np.zeros((0, 0), np.uint16) if missing_bits is None else missing_bits.reshape(len(matrix), -1)
    box = np.empty((len(rows), len(times)), series.dtype)
    in_threads(lambda chunk: _cut(matrix, bits, rows[chunk], times, box[chunk]), row_chunks(*box.shape))
    return box


def blend_box(
    series: np.ndarray,
    box: np.ndarray,
    where: np.ndarray,
    rows: np.ndarray,
    row_shares: np.ndarray,
    times: np.ndarray,
    time_shares: np.ndarray,
) -> None:
    """Move `series` towards the box by the product of the shares, or all the way from NaN. A NaN share is skipped."""
    matrix = series.reshape(-1, series.shape[-1])
    box, where = box.reshape(len(rows), -1), where.reshape(len(rows), -1)
    in_threads(
        lambda chunk: _blend(matrix, box[chunk], where[chunk], rows[chunk], row_shares[chunk], times, time_shares),
        row_chunks(*box.shape),
    )


@compiled
def _cut(matrix: np.ndarray, bits: np.ndarray, rows: np.ndarray, times: np.ndarray, box: np.ndarray) -> None:
    for i, row in enumerate(rows):
        for j, time in enumerate(times):
            t = max(time, 0)
            missing = bits[row, t // WORD_BITS] >> t % WORD_BITS & 1 if bits.size else 0
            value = matrix[row, t]
            box[i, j] = np.nan if missing | (time < 0) else value


@compiled
def _blend(
    matrix: np.ndarray,
    box: np.ndarray,
    where: np.ndarray,
    rows: np.ndarray,
    row_shares: np.ndarray,
    times: np.ndarray,
    time_shares: np.ndarray,
) -> None:
    for i, row in enumerate(rows):
        for j, t in enumerate(times):
            share = row_shares[i] * time_shares[j]
            if share == share:
                old, new = matrix[row, t], box[i, j]
                mixed = old + share * (new - old) if old == old else new
                matrix[row, t] = mixed if where[i, j] else old
