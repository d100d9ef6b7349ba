"""The normalised median test of Westerweel and Scarano, on a (component, *space, time) array with NaN."""

import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks
from pyrecon.kernels.surroundings import ring

_LEAST_NEIGHBOURS = 3


def neighbour_rows(shape: tuple[int, ...]) -> np.ndarray:
    """For each row of the (component × space, time) matrix, those of its neighbours, or -1."""
    offsets = ring(shape[1:-1])
    reach = 3 if len(offsets) == 2 else 1
    offsets = np.concatenate([step * offsets for step in range(1, reach + 1)])
    rows = np.pad(
        np.arange(np.prod(shape[:-1]), dtype=np.int32).reshape(shape[:-1]),
        [(0, 0)] + [(reach, reach)] * offsets.shape[1],
        constant_values=-1,
    )
    table = np.empty((*shape[:-1], len(offsets)), np.int32)
    for column, offset in enumerate(offsets + reach):
        table[..., column] = rows[:, *map(slice, offset, offset + shape[1:-1])]
    return table.reshape(np.prod(shape[:-1]), len(offsets))


def likely_failures(matrix: np.ndarray, neighbours: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Flat indices of the values that lie further than their row's margin from half their neighbours."""
    flags = np.zeros(matrix.shape, bool)
    rows = np.arange(len(matrix))
    margins = margins.astype(matrix.dtype)
    in_threads(lambda chunk: _flag(matrix, neighbours, margins, rows[chunk], flags), row_chunks(*matrix.shape))
    return np.flatnonzero(flags)


def departures(matrix: np.ndarray, neighbours: np.ndarray, levels: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Less each row's level: the distance to the neighbours' median, and theirs from it. NaN with too few."""
    found = np.empty((len(flat), 2))
    in_threads(lambda chunk: _depart(matrix, neighbours, levels, flat[chunk], found[chunk]), row_chunks(len(flat), 100))
    return found.T


def surrounding_ranges(matrix: np.ndarray, neighbours: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """The least and the greatest value within two steps in space."""
    found = np.empty((len(flat), 2))
    _surround(matrix, neighbours, flat, found)
    return found.T


@compiled
def _flag(matrix: np.ndarray, neighbours: np.ndarray, margins: np.ndarray, rows: np.ndarray, flags: np.ndarray) -> None:
    times = matrix.shape[1]
    above, below, seen = np.empty(times, np.uint8), np.empty(times, np.uint8), np.empty(times, np.uint8)
    for row in rows:
        above[:] = below[:] = seen[:] = 0
        margin = margins[row]
        for column in range(neighbours.shape[1]):
            neighbour = neighbours[row, column]
            if neighbour >= 0:
                for t in range(times):
                    difference = matrix[row, t] - matrix[neighbour, t]
                    above[t] += difference > margin
                    below[t] += difference < -margin
                    seen[t] += difference == difference
        for t in range(times):
            flags[row, t] = (seen[t] >= _LEAST_NEIGHBOURS) & (max(above[t], below[t]) > seen[t] >> 1)


@compiled
def _median(values: np.ndarray, count: int) -> float:
    for i in range(1, count):
        value = values[i]
        for j in range(i):
            values[j], value = min(values[j], value), max(values[j], value)
        values[i] = value
    return 0.5 * (values[count // 2] + values[(count - 1) // 2])


@compiled
def _depart(
    matrix: np.ndarray, neighbours: np.ndarray, levels: np.ndarray, flat: np.ndarray, found: np.ndarray
) -> None:
    around = np.empty(neighbours.shape[1])
    for i in range(len(flat)):
        row, t = divmod(flat[i], matrix.shape[1])
        count = 0
        for neighbour in neighbours[row]:
            if neighbour >= 0:
                around[count] = matrix[neighbour, t] - levels[neighbour]
                count += around[count] == around[count]
        if count < _LEAST_NEIGHBOURS:
            found[i] = np.nan
            continue
        median = _median(around, count)
        for j in range(count):
            around[j] = abs(around[j] - median)
        found[i, 0], found[i, 1] = abs(matrix[row, t] - levels[row] - median), _median(around, count)


@compiled
def _surround(matrix: np.ndarray, neighbours: np.ndarray, flat: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(flat)):
        row, t = divmod(flat[i], matrix.shape[1])
        low = high = np.nan
        for near in neighbours[row]:
            if near >= 0:
                low, high = np.fmin(low, matrix[near, t]), np.fmax(high, matrix[near, t])
                for far in neighbours[near]:
                    if far >= 0:
                        low, high = np.fmin(low, matrix[far, t]), np.fmax(high, matrix[far, t])
        found[i, 0], found[i, 1] = low, high
