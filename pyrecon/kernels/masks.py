"""One pass over a series that finds where its values are missing, and how large the measured ones are."""

from dataclasses import dataclass

import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks

WORD_BITS = 16


@dataclass(frozen=True)
class Survey:
    """Of a (component, *space, time) array. Per-point arrays are (component, *space)."""

    missing_bits: np.ndarray  # (component, *space, word): one bit a value, lowest first
    point_counts: np.ndarray  # measured values
    point_means: np.ndarray  # NaN where nothing is measured
    point_squares: np.ndarray  # sum of squared departures from the mean
    snapshot_counts: np.ndarray  # (component, time)

    @property
    def measured_count(self) -> int:
        return int(self.snapshot_counts.sum())

    @property
    def has_infinity(self) -> bool:
        return not np.isfinite(self.point_means[self.point_counts > 0]).all()

    def missing(self, time: slice = slice(None)) -> np.ndarray:
        """The mask of all values, or of a run of snapshots."""
        start, stop, _ = time.indices(self.snapshot_counts.shape[1])
        packed = self.missing_bits.view(np.uint8)[..., start // 8 : -(-stop // 8)]
        bits = np.unpackbits(packed, axis=-1, bitorder="little")
        return bits[..., start % 8 : start % 8 + stop - start].view(bool)

    def fluctuation(self) -> float:
        """RMS departure from each point's time mean or, in a steady field, from each component's mean."""
        squares = self.point_squares.sum()
        if squares == 0:
            means = self.point_means.reshape(len(self.point_means), -1)
            return float(np.sqrt(np.nanmean((means - np.nanmean(means, axis=1, keepdims=True)) ** 2)))
        return float(np.sqrt(squares / self.measured_count))

    def levels(self) -> np.ndarray:
        """Each component's mean."""
        counts = self.point_counts.reshape(len(self.point_counts), -1)
        return np.nansum(counts * self.point_means.reshape(counts.shape), axis=1) / np.maximum(counts.sum(axis=1), 1)

    def fluctuations(self) -> np.ndarray:
        """Each component's `fluctuation`, or 1 where it is constant."""
        members = (self.missing_bits, self.point_counts, self.point_means, self.point_squares, self.snapshot_counts)
        parts = (Survey(*(member[c : c + 1] for member in members)) for c in range(len(self.point_counts)))
        return np.array([(part.measured_count and part.fluctuation()) or 1.0 for part in parts])

    def magnitude(self) -> float:
        """RMS of the measured values."""
        squares = self.point_squares.sum() + np.nansum(self.point_counts * self.point_means**2)
        return float(np.sqrt(squares / self.measured_count))


def survey(values: np.ndarray) -> Survey:
    components, *space, times = values.shape
    rows = values.reshape(components, -1, times)
    bits = np.empty((*rows.shape[:2], -(-times // WORD_BITS)), np.uint16)
    counts = np.empty(rows.shape[:2], np.int32)
    means, squares = np.empty((2, *rows.shape[:2]))
    tasks = [(c, chunk) for c in range(components) for chunk in row_chunks(*rows.shape[1:])]
    partial_counts = in_threads(lambda at: _scan(rows[at], bits[at], counts[at], means[at], squares[at]), tasks)
    snapshot_counts = np.reshape(partial_counts, (components, -1, times)).sum(axis=1)
    shape = (components, *space)
    per_point = (array.reshape(shape) for array in (counts, means, squares))
    return Survey(bits.reshape(*shape, -1), *per_point, snapshot_counts)  # type: ignore[call-arg]


@compiled
def _scan(rows: np.ndarray, bits: np.ndarray, counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
    times = rows.shape[1]
    snapshot_counts = np.zeros(times, np.int32)
    flags = np.zeros(bits.shape[1] * WORD_BITS, np.uint8)
    eights = flags.view(np.uint64)
    packed = bits.view(np.uint8)
    for row in range(len(rows)):
        values = rows[row]
        for t in range(times):
            flags[t] = np.isnan(values[t])
        for t in range(times):
            snapshot_counts[t] += 1 - flags[t]
        for i in range(len(eights)):
            # The product gathers the lowest bit of each of eight bytes into the highest byte.
            packed[row, i] = (eights[i] * np.uint64(0x0102040810204080)) >> np.uint64(56)
        first = 0
        while first < times - 1 and flags[first]:
            first += 1
        # Sums about one of the values lose nothing to a large mean.
        origin = np.float64(values[first])
        count = total = total_squares = 0.0
        for t in range(times):
            value = np.float64(values[t])
            departure = value - origin if value == value else 0.0
            count += 1.0 if value == value else 0.0
            total += departure
            total_squares += departure * departure
        counts[row] = count
        means[row] = origin + total / count
        squares[row] = max(total_squares - total * total / max(count, 1.0), 0.0)
    return snapshot_counts
