"""How much of the time mean's pattern each snapshot holds.

A flow that starts from rest or dies away has snapshots with none of it, and they must not inherit its errors.
"""

import numpy as np

_VALUES_IN_CACHE = 1 << 16
_MOST_PAIRS = 1024  # of neighbouring points along an axis
_STRONGEST = 1.25  # the pattern that is taken out of a snapshot, over the snapshot itself


def lacking_share(pattern: np.ndarray, departures: np.ndarray) -> np.ndarray:
    """(component, time): the share of a (component, *space, 1) pattern that a snapshot is too quiet to hold.

    Only differences between neighbours count, since every method keeps a constant.
    """
    space, rng = pattern.shape[1:-1], np.random.default_rng(0)
    pairs = min(_MOST_PAIRS, pattern[0].size)
    rows = [part.reshape(len(part), -1, part.shape[-1]) for part in (pattern, departures)]
    of_pattern, of_snapshots = np.zeros((len(pattern), 1)), np.zeros((len(pattern), departures.shape[-1]))
    for axis in (axis for axis, length in enumerate(space) if length > 1):
        here = [rng.integers(length - (other == axis), size=pairs) for other, length in enumerate(space)]
        there = [at + (other == axis) for other, at in enumerate(here)]
        ahead, behind = (np.ravel_multi_index(at, space) for at in (there, here))
        steady, unsteady = (part[:, ahead] - part[:, behind] for part in rows)
        of_pattern += np.square(steady).sum(axis=1)
        of_snapshots += np.square(unsteady + steady.astype(unsteady.dtype)).sum(axis=1)
    return (1 - _STRONGEST * np.sqrt((of_snapshots + 1e-20) / (of_pattern + 1e-20))).clip(0).astype(departures.dtype)


def add_multiples(values: np.ndarray, pattern: np.ndarray, multiples: np.ndarray) -> None:
    """In place, with no second array of the size of `values`."""
    step = max(1, _VALUES_IN_CACHE // values[0, 0].size)
    for field, shape, times in zip(values, pattern.astype(values.dtype), multiples, strict=True):
        for start in range(0, len(field), step) if times.any() else ():
            field[start : start + step] += shape[start : start + step] * times
