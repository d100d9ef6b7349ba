"""What surrounds a gap in a (component, *space, time) array: how much else is missing, and how rough the field is."""

from itertools import product

import numpy as np

from pyrecon.kernels.runtime import compiled, in_threads, row_chunks

_SCALES = (1, 2, 4)
NEAR, FAR, BESIDE = 0, 2, 6  # columns of `missing_shares`
_WORK_PER_GAP = 300
_TIMES_PER_POINT = 48


def ring(shape: tuple[int, ...]) -> np.ndarray:
    """Offsets that surround a point of a grid. In 3-D the faces and corners do that well enough."""
    offsets = np.array(list(product(*[(-1, 0, 1) if length > 1 else (0,) for length in shape])))
    order = np.count_nonzero(offsets, axis=1)
    return offsets[(order > 0) & ((order != 2) | (order.max() < 3))]


def missing_shares(missing: np.ndarray, index: tuple[np.ndarray, ...]) -> np.ndarray:
    """Per gap: of a ring at each scale, of those rings a step away in time, and of the point 1 and 2 steps away."""
    missing, places = _in_five_axes(missing, index)
    found, offsets = np.zeros((len(places), 2 * len(_SCALES) + 2)), ring(missing.shape[1:-1])
    in_threads(
        lambda chunk: _count(missing, offsets, places[chunk], found[chunk]), row_chunks(len(places), _WORK_PER_GAP)
    )
    return found


class Roughness:
    """Mean squared second differences of a filled array. Its NaN are skipped."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values
        padded, _ = _in_five_axes(values, (np.zeros(0, int),) * values.ndim)
        self._lasting = np.zeros((*padded.shape[:-1], 2))
        points = np.arange(values[..., 0].size)
        chunks = row_chunks(len(points), 8 * _TIMES_PER_POINT)
        in_threads(lambda chunk: _average_bends(padded, points[chunk], self._lasting.reshape(-1, 2)), chunks)

    def at(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        """Per gap, in space and in time: of the rings around it, and of the nearest ring over the whole record."""
        values, places = _in_five_axes(self._values, index)
        found, offsets = np.zeros((len(places), 4)), ring(values.shape[1:-1])
        in_threads(
            lambda chunk: _sum_bends(values, self._lasting, offsets, places[chunk], found[chunk]),
            row_chunks(len(places), _WORK_PER_GAP),
        )
        return found


def _in_five_axes(array: np.ndarray, index: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    added = 5 - array.ndim
    places = np.column_stack((index[0], *[np.zeros_like(index[0])] * added, *index[1:]))
    return array.reshape(len(array), *[1] * added, *array.shape[1:]), places


@compiled
def _beside(line: np.ndarray, t: int, step: int) -> float:
    return 0.5 * (t < step or line[t - step]) + 0.5 * (t + step >= len(line) or line[t + step])


@compiled
def _count(missing: np.ndarray, offsets: np.ndarray, places: np.ndarray, found: np.ndarray) -> None:
    _, nx, ny, nz, _ = missing.shape
    for gap in range(len(places)):
        c, x0, y0, z0, t = places[gap]
        for step in (1, 2):
            found[gap, BESIDE + step - 1] = _beside(missing[c, x0, y0, z0], t, step)
        for level, scale in enumerate(_SCALES):
            now = beside = 0.0
            for k in range(len(offsets)):
                x, y, z = x0 + scale * offsets[k, 0], y0 + scale * offsets[k, 1], z0 + scale * offsets[k, 2]
                inside = 0 <= x < nx and 0 <= y < ny and 0 <= z < nz
                now += missing[c, x, y, z, t] if inside else 1.0
                beside += _beside(missing[c, x, y, z], t, 1) if inside else 1.0
            found[gap, level] = now / max(len(offsets), 1)
            found[gap, len(_SCALES) + level] = beside / max(len(offsets), 1)


@compiled
def _bends(values: np.ndarray, c: int, x: int, y: int, z: int, first: int, last: int, step: int) -> tuple[float, float]:
    """Means over some snapshots of the squared second differences in space and in time. Ends are repeated."""
    _, nx, ny, nz, times = values.shape
    west, east, south, north = max(x - 1, 0), min(x + 1, nx - 1), max(y - 1, 0), min(y + 1, ny - 1)
    down, up = max(z - 1, 0), min(z + 1, nz - 1)
    in_space = in_time = count = 0.0
    for t in range(max(first, 0), min(last, times), step):
        here = np.float64(values[c, x, y, z, t])
        space = (values[c, west, y, z, t] - here) + (values[c, east, y, z, t] - here)
        space += (values[c, x, south, z, t] - here) + (values[c, x, north, z, t] - here)
        space += (values[c, x, y, down, t] - here) + (values[c, x, y, up, t] - here)
        time = (values[c, x, y, z, max(t - 1, 0)] - here) + (values[c, x, y, z, min(t + 1, times - 1)] - here)
        in_space += space * space if space == space else 0.0
        in_time += time * time if time == time else 0.0
        count += 1
    return in_space / count, in_time / count


@compiled
def _average_bends(values: np.ndarray, points: np.ndarray, lasting: np.ndarray) -> None:
    _, nx, ny, nz, times = values.shape
    for point in points:
        c, x, y, z = point // (nx * ny * nz), point // (ny * nz) % nx, point // nz % ny, point % nz
        lasting[point, 0], lasting[point, 1] = _bends(values, c, x, y, z, 0, times, max(1, times // _TIMES_PER_POINT))


@compiled
def _sum_bends(
    values: np.ndarray, lasting: np.ndarray, offsets: np.ndarray, places: np.ndarray, found: np.ndarray
) -> None:
    _, nx, ny, nz, _ = values.shape
    for gap in range(len(places)):
        c, x0, y0, z0, t = places[gap]
        found[gap, 2], found[gap, 3] = lasting[c, x0, y0, z0, 0], lasting[c, x0, y0, z0, 1]
        for scale in _SCALES:
            for k in range(len(offsets)):
                x = min(max(x0 + scale * offsets[k, 0], 0), nx - 1)
                y = min(max(y0 + scale * offsets[k, 1], 0), ny - 1)
                z = min(max(z0 + scale * offsets[k, 2], 0), nz - 1)
                in_space, in_time = _bends(values, c, x, y, z, t - 1, t + 2, 1)
                found[gap, 0] += in_space / scale
                found[gap, 1] += in_time / scale
                if scale == 1:
                    found[gap, 2] += lasting[c, x, y, z, 0]
                    found[gap, 3] += lasting[c, x, y, z, 1]
