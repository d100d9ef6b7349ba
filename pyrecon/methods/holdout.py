"""Measured values to hide for validation, in the shapes of the real gaps."""

import numpy as np

# The kinds of gap. Whole snapshots and dead sensors lack all neighbours in space or in time, so they stand apart.
SCATTERED, SNAPSHOT, SENSOR = KINDS = range(3)

_SINGLES, _PATCHES, _SNAPSHOTS, _SENSORS = 0.015, 0.04, 0.05, 0.03  # shares of the measured values
_LEAST_SINGLES, _LEAST_SENSORS, _LEAST_SNAPSHOTS = 600, 40, 3
_MOST = 0.15
_BOXES = 600
_LINES = 2000  # along an axis, to measure the gaps' lengths on


class Whole:
    """The wholly missing snapshots, and the dead sensors, of a mask. In one snapshot no gap counts as a sensor."""

    def __init__(self, missing: np.ndarray) -> None:
        self.snapshots = np.asarray(missing.all(axis=tuple(range(1, missing.ndim - 1)), keepdims=True))
        self.sensors = missing.all(axis=-1, keepdims=True) & (missing.shape[-1] > 1)

    def kinds(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        in_snapshot = self.snapshots.reshape(len(self.snapshots), -1)[index[0], index[-1]]
        return np.select([in_snapshot, self.sensors[*index[:-1], 0]], [SNAPSHOT, SENSOR], SCATTERED)

    def depths(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        """The steps from each gap to the nearest snapshot in which something is measured."""
        lost = self.snapshots.reshape(len(self.snapshots), -1)
        steps = np.arange(lost.shape[1])
        before = np.maximum.accumulate(np.where(lost, -len(steps), steps), axis=1)
        after = np.minimum.accumulate(np.where(lost, 2 * len(steps), steps)[:, ::-1], axis=1)[:, ::-1]
        return np.minimum(steps - before, after - steps)[index[0], index[-1]]

    def spread(self, per_kind: np.ndarray) -> np.ndarray:
        """A number per kind of gap, as an array that broadcasts against the mask."""
        per_point = np.where(self.sensors, per_kind[SENSOR], per_kind[SCATTERED])
        return np.where(self.snapshots, per_kind[SNAPSHOT], per_point) if self.snapshots.any() else per_point


def edges(shape: tuple[int, ...], index: tuple[np.ndarray, ...]) -> np.ndarray:
    """(gap, 2): whether it lies on the border of the grid, and whether in the first or last snapshot."""
    at_end = [((i == 0) | (i == length - 1)) & (length > 2) for i, length in zip(index[1:], shape[1:], strict=True)]
    return np.column_stack((np.logical_or.reduce(at_end[:-1]), at_end[-1]))


def choose_holdout(
    missing: np.ndarray, gaps: np.ndarray, rng: np.random.Generator, share: float | None = None
) -> np.ndarray:
    """A mask of measured values. `gaps` are the missing values to imitate; with none, single values are hidden."""
    whole = Whole(missing)
    snapshots, sensors = whole.snapshots, whole.sensors
    space = tuple(range(1, missing.ndim - 1))
    hidden = np.zeros_like(missing)
    if (lost := snapshots & gaps.any(axis=space, keepdims=True)).any():
        # The first and last snapshots would be extrapolated, which is another task.
        room = ~snapshots
        room[..., [0, -1]] = lost[..., [0, -1]].any() & room[..., [0, -1]]
        hidden |= _transplant(lost, room, _budget(room, share or _SNAPSHOTS, _LEAST_SNAPSHOTS), rng)
    if (dead := sensors & gaps.any(axis=-1, keepdims=True)).any():
        hidden |= _transplant(dead, ~sensors, _budget(~sensors, share or _SENSORS, _LEAST_SENSORS), rng)
    measured = ~missing
    scattered = gaps & ~snapshots & ~sensors
    if scattered.any():
        box = _box(scattered)
        if box.max() > 1:
            hidden |= _copy_boxes(scattered, measured, box, _budget(measured, share or _PATCHES, _LEAST_SINGLES), rng)
        singles = (share or _SINGLES) / (3 if box.max() > 1 else 1)
        hidden |= _singles(measured, _budget(measured, singles, _LEAST_SINGLES), rng, scattered)
    if not (hidden & measured).any():
        hidden |= _singles(measured, _budget(measured, share or _SINGLES, _LEAST_SINGLES), rng)
    return hidden & measured


def sample(mask: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The indices of about `count` true entries, or of all if there are few, in memory order."""
    total = np.count_nonzero(mask)
    if total <= count or total * 50 < mask.size:
        flat = np.flatnonzero(mask)
        flat = flat if total <= count else np.sort(rng.choice(flat, count, replace=False))
    else:
        flat = np.sort(rng.integers(mask.size, size=count * mask.size // total))
        flat = flat[mask.ravel()[flat]]
    return np.unravel_index(flat, mask.shape)


def _vectors(mask: np.ndarray) -> np.ndarray:
    return np.asarray(mask.any(axis=0))


def _budget(room: np.ndarray, share: float, least: int) -> int:
    """In vectors, not values."""
    available = np.count_nonzero(room) / len(room)
    return max(1, round(min(max(share * available, least), max(_MOST, share) * available)))


def _transplant(gaps: np.ndarray, room: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    box = _box(gaps)
    patches = _copy_boxes(gaps, room, box, budget, rng) if box.max() > 1 else np.zeros_like(room)
    return patches | _singles(room, max(budget - int(np.count_nonzero(patches)) // len(room), budget // 3), rng)


def _singles(room: np.ndarray, count: int, rng: np.random.Generator, like: np.ndarray | None = None) -> np.ndarray:
    """Whole vectors, half of them at the points where `like` is often true."""
    vectors = _vectors(room)
    hidden = np.zeros_like(vectors)
    if like is not None:
        *point, _ = sample(_vectors(like), count // 2, rng)
        hidden[*point, rng.integers(room.shape[-1], size=len(point[0]))] = True
    hidden[sample(vectors, count - int(np.count_nonzero(hidden & vectors)), rng)] = True
    return hidden & room


def _box(gaps: np.ndarray) -> np.ndarray:
    """Per axis, a length that holds most gaps. It is 1 where they are no longer than chance makes them."""
    vectors = _vectors(gaps)
    share = np.count_nonzero(vectors) / vectors.size
    lengths = []
    for axis, length in enumerate(vectors.shape):
        others = np.moveaxis(vectors, axis, -1)[None]
        picks = np.unique(np.linspace(0, vectors.size // length - 1, _LINES).astype(int))
        lines = others[np.unravel_index(picks, others.shape[:-1])]
        edges = np.flatnonzero(np.diff(lines, axis=1, prepend=False, append=False))
        runs = edges[1::2] - edges[::2]
        longest = np.quantile(np.repeat(runs, runs), 0.95) if len(runs) else 1
        by_chance = 1 + 4.7 / -np.log(min(share, 0.99))  # the same quantile for independent gaps, rounded up
        lengths.append(min(length, int(1.5 * longest)) if longest > by_chance else 1)
    return np.array(lengths)


def _copy_boxes(
    gaps: np.ndarray, room: np.ndarray, box: np.ndarray, budget: int, rng: np.random.Generator
) -> np.ndarray:
    """Copy the gaps around random gaps to other times and, for every second box, to other places."""
    hidden = np.zeros_like(room)
    shape = np.array(room.shape[1:])
    centres = rng.permutation(np.column_stack(sample(_vectors(gaps), _BOXES, rng)))
    count, like_ends = 0.0, gaps[..., [0, -1]].any()
    for attempt in range(_BOXES):
        source = np.clip(centres[attempt % len(centres)] - box // 2, 0, shape - box)
        target = rng.integers(shape - box + 1)
        if attempt % 2 and shape[-1] > 1:
            target[:-1] = source[:-1]
        if like_ends and attempt in (2, 4):
            # The ends of a record are much harder than the rest, and too few to be met by chance.
            target[-1] = 0 if attempt == 2 else shape[-1] - box[-1]
        origin, to = ((slice(None), *map(slice, corner, corner + box)) for corner in (source, target))
        new = gaps[origin] & room[to] & ~hidden[to]
        added = int(np.count_nonzero(new)) / len(room)
        if count + added > 2 * budget:
            box = np.maximum(np.where(box == box.max(), box * 0.8, box), 1).astype(int)
            continue
        hidden[to] |= new
        if (count := count + added) >= budget:
            break
    return hidden
