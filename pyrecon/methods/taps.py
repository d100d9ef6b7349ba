"""Which neighbours predict a value. Taps are rows of (*offset, lag), as `Stencil` takes them."""

import numpy as np

from pyrecon.kernels.stencil import Groups, Stencil

# Squared radii per lag, by the number of space axes that are longer than one point.
_FIRST = {0: (0, 0, 0, 0), 1: (9, 4, 1), 2: (5, 5, 0), 3: (2, 1, 0)}
_CANDIDATES = {0: (0,) * 9, 1: (49, 49, 36, 16, 4, 1), 2: (26, 20, 8, 2), 3: (10, 5, 2, 1)}
_SAMPLES = 12_000
_RIDGE = 1e-5


def first_taps(shape: tuple[int, ...], count: int) -> np.ndarray:
    """At most `count` of the nearest neighbours on a (*space, time) grid."""
    taps = _balls(shape, _FIRST)
    return taps[np.sort(np.argsort((taps**2).sum(axis=1), kind="stable")[:count])]


def choose_taps(
    fluid: np.ndarray, values: np.ndarray, weights: np.ndarray, times: int, count: int
) -> np.ndarray | None:
    """Add, one at a time, the neighbour that lowers the prediction error most. None if solids leave too little room.

    This finds the direction of advection, and drops the lags of a record that is not time-resolved.
    """
    components = values.shape[1]
    candidates = _balls((*fluid.shape, times), _CANDIDATES)
    stencil = Stencil(fluid, candidates, components, times)
    whole = stencil.patterns() == 0
    samples = int(whole.sum()) * (times - stencil.depth)
    if samples < 10 * stencil.size:
        return None
    halves = Groups.of(np.arange(stencil.points) % 2, 2, whole)
    grams, totals = stencil.pool(values, weights, halves, max(1, samples // _SAMPLES))
    if not totals.sum() > 0:
        return None
    gram = np.tril(grams.sum(axis=0, dtype=np.float64)) / totals.sum()
    gram += np.tril(gram, -1).T
    # The products are of differences from tap 0.
    own = np.arange(components, len(gram)) % components
    gram[components:] += gram[own]
    gram[:, components:] += gram[:, own]
    gram += (_RIDGE * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram))
    return candidates[_select(gram.reshape(len(candidates), components, len(candidates), components), count)]


def _select(gram: np.ndarray, count: int) -> list[int]:
    """Pivoted Cholesky by blocks of components, with the pivot that explains most of tap 0."""
    taps, components = gram.shape[:2]
    everyone = np.arange(taps)
    own, cross = gram[everyone, :, everyone].copy(), gram[:, :, 0].copy()
    factor = np.zeros((taps * components, 0))
    chosen = [0]
    while len(chosen) < min(count, taps):
        rest = np.setdiff1d(everyone, chosen)
        errors = own[0] - cross[rest].swapaxes(1, 2) @ np.linalg.solve(own[rest], cross[rest])
        best = int(rest[np.argmin(np.linalg.slogdet(errors)[1])])
        column = (
            gram[:, :, best].reshape(-1, components) - factor @ factor[best * components : (best + 1) * components].T
        )
        column = column @ np.linalg.inv(np.linalg.cholesky(own[best])).T
        factor = np.hstack([factor, column])
        blocks = column.reshape(taps, components, components)
        own -= blocks @ blocks.swapaxes(1, 2)
        cross -= blocks @ blocks[0].T
        chosen.append(best)
    return sorted(chosen)


def _balls(shape: tuple[int, ...], radii: dict[int, tuple[int, ...]]) -> np.ndarray:
    *space, times = shape
    squared_radii = radii[sum(length > 1 for length in space)][: max(2, times // 4)][:times]
    # A third of each axis must have all its neighbours, to learn from.
    reach = np.array([min(int(squared_radii[0] ** 0.5), length // 3) for length in space])
    offsets = np.indices(2 * reach + 1).reshape(len(space), -1).T - reach
    earlier = np.arange(len(offsets)) <= len(offsets) // 2
    order = np.argsort((offsets**2).sum(axis=1), kind="stable")
    offsets, earlier = offsets[order], earlier[order]
    squares = (offsets**2).sum(axis=1)
    balls = [offsets[(squares <= limit) & (earlier | (lag > 0))] for lag, limit in enumerate(squared_radii)]
    return np.concatenate([np.column_stack((ball, np.full(len(ball), lag))) for lag, ball in enumerate(balls)])
