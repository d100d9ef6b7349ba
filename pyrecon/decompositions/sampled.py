"""A quick look at the singular values of a large array."""

import numpy as np

_ROWS, _COLUMNS = 512, 2048


def sampled_spectrum(tensor: np.ndarray, axis: int) -> np.ndarray:
    """Each mode's share of the sum of squares, falling, from a sample of one unfolding."""
    lines = np.moveaxis(tensor, axis, -1)
    rng = np.random.default_rng(0)
    count, length = lines[..., 0].size, lines.shape[-1]
    picks = np.unravel_index(np.sort(rng.choice(count, min(count, _COLUMNS), replace=False)), lines.shape[:-1])
    along = np.sort(rng.choice(length, min(length, _ROWS), replace=False))
    sample = lines[*(pick[:, None] for pick in picks), along].astype(np.float64)
    squares = np.linalg.eigvalsh(sample.T @ sample)[::-1][: len(sample)].clip(0)
    return squares / max(squares.sum(), 1e-300)
