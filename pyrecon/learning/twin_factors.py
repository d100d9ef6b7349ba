"""The SVD of each coarse snapshot, in a form that a network can learn from."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pyrecon.learning.examples import Examples
from pyrecon.upscaling.lattice import Lattice
from pyrecon.upscaling.splines import spline


class Factors(NamedTuple):
    """Each array starts with the snapshot. Rows run along the longest axis, and columns along the others."""

    row_features: Any  # of W, flat
    column_features: Any  # of T, flat
    rows: Any  # W on the fine grid by splines: (snapshot, component, fine row, mode)
    core: Any  # Σ: (snapshot, component, mode, mode)
    columns: Any  # T likewise


@dataclass(frozen=True)
class Factoring:
    """Taken from the training snapshots alone."""

    level: np.ndarray  # (component,)
    scale: np.ndarray  # (component,)
    reference: np.ndarray  # the stacked factors of the mean snapshot: (component, rows + columns, mode)
    spread: np.ndarray  # of the factors about it

    @classmethod
    def of(cls, examples: Examples) -> "Factoring":
        draft = cls(*examples.levels_and_scales(), np.empty(0), np.ones(1))
        matrices = draft._matrices(examples.coarse, examples.lattice)
        modes, strengths = _stacked_svd(matrices.mean(axis=0))
        draft = replace(draft, reference=modes * np.sqrt(strengths)[..., None, :])
        return replace(draft, spread=np.array([np.sqrt(np.square(draft._aligned(matrices)[0]).mean()) or 1.0]))

    def __call__(self, coarse: np.ndarray, phases: np.ndarray, lattice: Lattice) -> Factors:
        """`coarse` has a snapshot for each of `phases`, the places between two given snapshots."""
        matrices = self._matrices(coarse, lattice)
        features, modes, core = self._aligned(matrices)
        clock = np.column_stack([np.sin(np.pi * phases), np.sin(2 * np.pi * phases)])
        halves = np.split(features, [matrices.shape[2]], axis=2)
        flat = [np.hstack([half.reshape(len(half), -1), clock]).astype(np.float32) for half in halves]
        rows, columns = (
            _refined(half, lattice, axes)
            for half, axes in zip(np.split(modes, [matrices.shape[2]], axis=2), sides(lattice), strict=True)
        )
        return Factors(flat[0], flat[1], rows, core.astype(np.float32), columns)

    def _matrices(self, coarse: np.ndarray, lattice: Lattice) -> np.ndarray:
        return (as_matrices(coarse, lattice) - self.level[:, None, None]) / self.scale[:, None, None]

    def _aligned(self, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Modes flip and swap between snapshots. Turning them towards the reference undoes both, and W Σ Tᵀ stays."""
        modes, strengths = _stacked_svd(matrices)
        weighted = modes * np.sqrt(strengths)[..., None, :]
        left, _, right = np.linalg.svd(weighted.mT @ self.reference)
        turn = left @ right
        return (weighted @ turn - self.reference) / self.spread, modes @ turn, turn.mT * strengths[..., None, :] @ turn


def sides(lattice: Lattice) -> tuple[list[int], list[int]]:
    """The space axes of the rows and of the columns."""
    longest = int(np.argmax(lattice.coarse[:-1]))
    return [longest], [axis for axis in range(lattice.dims) if axis != longest]


def as_matrices(values: np.ndarray, lattice: Lattice) -> np.ndarray:
    """(snapshot, component, row, column)."""
    turned = matrix_view(values, lattice)
    return turned.reshape(*turned.shape[:3], -1)


def matrix_view(values: np.ndarray, lattice: Lattice) -> np.ndarray:
    """(snapshot, component, row, *column axes)."""
    return np.moveaxis(values, (-1, 1 + sides(lattice)[0][0]), (0, 2))


def _stacked_svd(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    left, strengths, right = np.linalg.svd(matrices, full_matrices=False)
    return np.concatenate([left, right.mT], axis=-2), strengths


def _refined(modes: np.ndarray, lattice: Lattice, axes: list[int]) -> np.ndarray:
    if not axes:
        return modes.astype(np.float32)
    snapshots, components, _, count = modes.shape
    coarse, fine, periodic = (
        [entry[axis] for axis in axes] for entry in (lattice.coarse, lattice.fine, lattice.periodic)
    )
    batch = snapshots * components * count
    side = Lattice((*coarse, batch), (*fine, batch), (*map(bool, periodic), False), lattice.cells)
    refined = spline(np.moveaxis(modes, 2, 0).reshape(1, *coarse, batch).astype(np.float32), side)
    return np.ascontiguousarray(np.moveaxis(refined.reshape(math.prod(fine), snapshots, components, count), 0, 2))
