"""Kriging weights for the cells of a lattice. Cells that see the same walls and edges share one set."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from pyrecon.upscaling.covariance import Covariance, Pairs
from pyrecon.upscaling.covariance_fit import Sampled
from pyrecon.upscaling.stencils import neighbours

_ENTRIES_AT_ONCE = 1 << 20
_SLOPE_VARIANCE = 10.0  # allows for local slopes far above the typical one, as at a wall
_LAGS_AT_ONCE = 1 << 12


@dataclass(frozen=True)
class Stencil:
    taps: np.ndarray
    patterns: np.ndarray  # (group, tap): the taps that are in the fluid
    groups: np.ndarray  # (cell,)

    @classmethod
    def on(cls, field: Sampled, taps: np.ndarray) -> "Stencil":
        places, which = np.unique(taps[:, :-1], axis=0, return_inverse=True)
        corners = np.isin(places[:, 1:], (0, 1)).all(axis=1)
        cells, packed = np.arange(math.prod(field.lattice.coarse[:-1])), []
        for chunk in np.array_split(cells, 1 + cells.size * len(places) // _ENTRIES_AT_ONCE):
            rows, inside = neighbours(field.lattice, places, chunk)
            fluid = inside & ~field.solid.ravel()[rows]
            # Fluid that the coarse grid misses altogether can only follow the values copied into the solid.
            seen = np.all(
                [fluid[:, corners & (places[:, 0] == c)].any(axis=1) for c in range(len(field.values))], axis=0
            )
            packed.append(np.packbits(np.where(seen[:, None], fluid, inside), axis=1))
        bits = np.concatenate(packed)
        _, first, groups = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        return cls(taps, np.unpackbits(bits[first], axis=1).view(bool)[:, which], groups.astype(np.int32))

    def only(self, kept: np.ndarray) -> "Stencil":
        return Stencil(self.taps[kept], self.patterns[:, kept], self.groups)


def kriging_weights(
    field: Sampled, model: Covariance, stencil: Stencil, factors: tuple[int, ...], delay: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """(group, output, tap) weights and (group, output) error variances, for cells cut by `factors`, `delay` later."""
    taps, components = field.offsets(stencil.taps), model.components
    is_mean = field.lattice.cells and max(factors) > 1
    slots = itertools.product(*[(np.arange(f) + 0.5 * is_mean) / f - 0.5 * is_mean for f in factors])
    targets = np.array([(c, *slot, delay) for c, slot in itertools.product(range(components), slots)])
    cell, part = (_box(3, [1] * len(factors)), _box(2, factors)) if is_mean else [_box(1, factors)] * 2
    among = _between(model, taps, cell, taps, cell) + np.diag(model.noise()[taps[:, 0]])
    towards = _between(model, taps, cell, targets, part)
    variance = _between(model, targets, part, targets, part).diagonal() + model.noise()[targets[:, 0].astype(int)]

    # Ordinary kriging: the weights on a target's own component sum to one, and those on the others to zero.
    levels = np.eye(components)
    system = np.block([[among, levels[taps[:, 0]]], [levels[taps[:, 0]].T, 0 * levels]])
    loads = np.vstack([towards, levels[targets[:, 0].astype(int)].T])
    weights = np.zeros((len(stencil.patterns), len(targets), len(taps)), np.float32)
    errors = np.empty(weights.shape[:2])
    for group, pattern in enumerate(stencil.patterns):
        used = np.flatnonzero(np.append(pattern, [True] * components))
        solution = np.linalg.solve(system[used][:, used], loads[used])
        weights[group][:, pattern] = solution[:-components].T
        errors[group] = variance - (solution * loads[used]).sum(axis=0)
    return weights, np.maximum(errors, 0)


Quadrature = tuple[np.ndarray, np.ndarray]


def _box(order: int, factors: tuple[int, ...] | list[int]) -> Quadrature:
    """Gauss points and weights for the mean over a box whose sides are 1 / factors."""
    at, share = np.polynomial.legendre.leggauss(order)
    chosen = np.array(list(itertools.product(range(order), repeat=len(factors))))
    return np.pad(at[chosen] / 2 / factors, ((0, 0), (0, 1))), (share[chosen] / 2).prod(axis=1)


def _between(model: Covariance, left: np.ndarray, over: Quadrature, right: np.ndarray, under: Quadrature) -> np.ndarray:
    """The covariances of the means around two lists of places."""
    pairs = Pairs(left, right, model.components)
    shifts = Pairs(np.insert(over[0], 0, 0, axis=1), np.insert(under[0], 0, 0, axis=1), 1)
    shares = np.bincount(shifts.index.ravel(), np.outer(over[1], under[1]).ravel())
    tables = []
    for lags in np.array_split(pairs.lags, min(len(pairs.lags), 1 + len(pairs.lags) * len(shares) // _LAGS_AT_ONCE)):
        values = model((shifts.lags[:, None] + lags).reshape(-1, lags.shape[1]))
        tables.append(shares @ values.reshape(len(shares), -1))
    slopes = (left[:, :1] == right[:, 0]) * (left[:, 1:-1] @ right[:, 1:-1].T) * (left[:, -1:] == right[:, -1])
    return pairs.matrix(np.concatenate(tables)) + _SLOPE_VARIANCE * slopes
