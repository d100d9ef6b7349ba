"""Stencil filters from the whole grid down to single cells, each a ridge regression on what the last one left."""

from collections.abc import Iterable, Sequence

import numpy as np

from pyrecon.kernels.runtime import in_threads
from pyrecon.learning.design import Design, chunks
from pyrecon.upscaling.lattice import Lattice

EVERYWHERE, BY_EDGE = -1, 0  # the other levels are tiles of that many cells a side
LEVELS = (EVERYWHERE, BY_EDGE, 8, 4, 2, 1)
_SAMPLES_PER_TAP = 1000  # more would not change a filter
_VALUES_PER_TASK = 1 << 19
_FAINTEST = 1e-9  # of the largest variance: weaker directions hold rounding


def partition(lattice: Lattice, level: int) -> np.ndarray:
    """Each cell's group."""
    labels = np.zeros((), np.intp)
    for length, periodic in zip(lattice.coarse[:-1], lattice.periodic, strict=False):
        at = np.arange(length)
        if level == BY_EDGE and not periodic:
            along = np.select([at == 0, at >= length - 2], [1, at - length + 4])
        else:
            along = at * max(1, round(length / level)) // length if level > 0 else 0 * at
        labels = labels[..., None] * (along.max() + 1) + along
    return labels.ravel()


def groups_of(lattice: Lattice, levels: Iterable[int]) -> np.ndarray:
    """Each cell's group, where a group is what shares its filter at all of the levels."""
    groups = partition(lattice, EVERYWHERE)
    for level in levels:
        groups = _divided(groups, partition(lattice, level))
    return groups


def _divided(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.unique(groups * (labels.max() + 1) + labels, return_inverse=True)[1]


class Filters:
    """One (output, tap) filter for each group of cells. They start at zero."""

    def __init__(self, taps: np.ndarray, groups: np.ndarray, outputs: int) -> None:
        self.taps, self.groups = taps, groups
        self.weights = np.zeros((groups.max() + 1, outputs, len(taps)), np.float32)

    def misses(self, design: Design, cells: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """(cell, output, snapshot), with NaN."""
        features = design.features(cells) if features is None else features
        return design.targets(cells) - self.weights[self.groups[cells]] @ features

    def add(self, other: "Filters", share: float) -> None:
        """The other's taps are among these, and its groups are unions of these."""
        places = (other.taps[:, None] == self.taps).all(axis=-1).argmax(axis=1)
        theirs = other.groups[np.unique(self.groups, return_index=True)[1]]
        for part in chunks(np.arange(len(theirs)), self.weights[0].size):
            self.weights[part[0] : part[-1] + 1, :, places] += np.float32(share) * other.weights[theirs[part]]


class Hierarchy(Filters):
    """Fits the `cells` of a design. The others keep the filters of their groups."""

    def __init__(self, design: Design, cells: np.ndarray) -> None:
        super().__init__(design.taps, partition(design.lattice, EVERYWHERE), design.outputs)
        self._design, self._cells = design, cells
        # Whitened, a penalty counts in samples, and spares the faint small scales that the correction comes from.
        sample = self._thinned(cells)
        gram = sum(np.matmul(x, x.mT, dtype=float).sum(axis=0) for x in map(design.features, design.chunks(sample)))
        variances, directions = np.linalg.eigh(gram / (len(sample) * design.snapshots))
        sizes = np.sqrt(variances.clip(0) + _FAINTEST * variances[-1] + 1e-30)
        self._whiten = (directions / sizes).T.astype(np.float32)

    def error(self, design: Design) -> float:
        return sum(float(np.nansum(self.misses(design, part) ** 2, dtype=float)) for part in design.chunks(self._cells))

    def steps(self, level: int, penalties: Sequence[float]) -> np.ndarray:
        """What each penalty would add to the filters: (penalty, group of the level, output, tap)."""
        design, labels = self._design, partition(self._design.lattice, level)
        steps = np.zeros((len(penalties), labels.max() + 1, *self.weights.shape[1:]), np.float32)
        ordered = self._cells[np.argsort(labels[self._cells], kind="stable")]
        members = [self._thinned(cells) for cells in np.split(ordered, np.flatnonzero(np.diff(labels[ordered])) + 1)]
        # Groups of one size are solved together.
        batches = []
        for size in set(map(len, members)):
            alike = np.array([cells for cells in members if len(cells) == size])
            count = max(1, _VALUES_PER_TASK // (len(design.taps) * max(size * design.snapshots, len(design.taps))))
            batches += np.split(alike, range(count, len(alike), count))

        def solve(batch: np.ndarray) -> None:
            steps[:, labels[batch[:, 0]]] = self._solve(batch, penalties)

        in_threads(solve, batches)
        return steps

    def trial_errors(self, design: Design, level: int, steps: np.ndarray) -> np.ndarray:
        labels = partition(design.lattice, level)

        def errors(cells: np.ndarray) -> list[float]:
            features = design.features(cells)
            misses = self.misses(design, cells, features)
            known, misses = np.isfinite(misses), np.nan_to_num(misses)
            return [np.square((misses - step[labels[cells]] @ features) * known).sum(dtype=float) for step in steps]

        return np.sum(in_threads(errors, design.chunks(self._cells)), axis=0)

    def take(self, level: int, step: np.ndarray) -> None:
        labels = partition(self._design.lattice, level)
        groups = _divided(self.groups, labels)
        first = np.unique(groups, return_index=True)[1]
        self.weights = self.weights[self.groups[first]] + step[labels[first]]
        self.groups = groups

    def _solve(self, batch: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
        """`batch` is (group, member)."""
        features = self._design.features(batch.ravel())
        misses = self.misses(self._design, batch.ravel(), features)
        # A target that is missing at times would otherwise pull its step towards zero.
        misses = np.nan_to_num(misses) / np.isfinite(misses).mean(axis=-1, keepdims=True, dtype=np.float32).clip(0.3)
        x, y = (
            part.reshape(*batch.shape, *part.shape[1:]).swapaxes(1, 2).reshape(len(batch), part.shape[1], -1)
            for part in (features, misses)
        )
        x = self._whiten @ x
        emphasis = _emphasis(x)
        x *= emphasis
        y *= emphasis
        is_wide = x.shape[2] >= x.shape[1]
        gram, loads = (x @ x.mT, x @ y.mT) if is_wide else (x.mT @ x, y.mT)
        floor = 1e-6 * gram.diagonal(axis1=1, axis2=2).max(axis=1)[:, None, None]
        solved = [np.linalg.solve(gram + (penalty + floor) * np.eye(gram.shape[1]), loads) for penalty in penalties]
        steps = np.array(solved, np.float32)
        return (steps if is_wide else x @ steps).mT @ self._whiten

    def _thinned(self, cells: np.ndarray) -> np.ndarray:
        most = max(32, _SAMPLES_PER_TAP * min(len(self._design.taps), 100) // self._design.snapshots)
        return cells if len(cells) <= most else np.sort(np.random.default_rng(0).choice(cells, most, replace=False))


def _emphasis(features: np.ndarray) -> np.ndarray:
    """Flows are intermittent, and violent samples have the largest errors too. Each group keeps its total energy."""
    energy = np.einsum("gts,gts->gs", features, features)[:, None]
    energy = energy / (energy.mean(axis=-1, keepdims=True) + 1e-30) + 0.05
    weights = energy**-0.7
    return np.sqrt(weights * (energy.mean(axis=-1, keepdims=True) / (weights * energy).mean(axis=-1, keepdims=True)))
