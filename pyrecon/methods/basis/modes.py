"""The leading POD modes of some of a matrix's snapshots, found without copying them."""

from dataclasses import dataclass

import numpy as np

_SPARE_MODES = 16
_POWER_STEPS = 3
_RESOLUTION = {4: 1e-6, 8: 1e-7}  # by item size: modes weaker than this, beside the strongest, are rounding
_ROWS_PER_BLOCK = 1 << 13


@dataclass(frozen=True)
class Subspace:
    mean: np.ndarray  # (values,)
    modes: np.ndarray  # (rank, values), orthonormal
    variances: np.ndarray


def leading_modes(matrix: np.ndarray, chosen: np.ndarray, rank: int, rng: np.random.Generator) -> Subspace:
    """At most `rank` modes of the `chosen` columns of a (values, time) matrix, by subspace iteration."""
    count = int(chosen.sum())
    width = min(rank + _SPARE_MODES, count - 1, len(matrix))

    # Columns that are orthogonal to the constant one remove the mean, and zero rows the other snapshots.
    def probe_along(directions: np.ndarray) -> np.ndarray:
        probe = np.zeros((len(chosen), width), matrix.dtype)
        probe[chosen] = np.linalg.qr(np.column_stack([np.ones(count), directions[chosen]]))[0][:, 1:]
        return probe

    sketch = matrix @ probe_along(rng.standard_normal((len(chosen), width)))
    for _ in range(_POWER_STEPS):
        sketch = matrix @ probe_along(matrix.T @ sketch)
    blocks = (sketch[start : start + _ROWS_PER_BLOCK].astype(float) for start in range(0, len(sketch), _ROWS_PER_BLOCK))
    squares, rotation = np.linalg.eigh(sum(block.T @ block for block in blocks))
    kept = np.flatnonzero(squares > squares[-1] * _RESOLUTION[matrix.itemsize] ** 2)[::-1][:rank]
    modes = (rotation[:, kept] / np.sqrt(squares[kept])).T.astype(matrix.dtype) @ sketch.T
    for mode in modes:
        mode *= np.sign(mode[np.abs(mode).argmax()])
    return Subspace(matrix @ (chosen / count).astype(matrix.dtype), modes, squares[kept] / (count - 1))
