"""A quick look at one unfolding of a large array, from a sample of its lines."""

import numpy as np

_SPECTRUM_LINES, _SPECTRUM_LENGTH = 2048, 512
_MODE_LINES, _POWER_STEPS = 512, 2


def sampled_spectrum(tensor: np.ndarray, axis: int) -> np.ndarray:
    """Each mode's share of the sum of squares, falling."""
    sample = _sample(tensor, axis, _SPECTRUM_LINES, _SPECTRUM_LENGTH, np.random.default_rng(0))
    squares = np.linalg.eigvalsh(sample.T @ sample)[::-1][: len(sample)].clip(0)
    return squares / max(squares.sum(), 1e-300)


def sampled_modes(tensor: np.ndarray, axis: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal columns near the leading singular vectors, strongest first."""
    sample = _sample(tensor, axis, _MODE_LINES, tensor.shape[axis], rng)
    sample /= np.linalg.norm(sample) or 1
    modes = rng.standard_normal((sample.shape[1], count))
    for _ in range(_POWER_STEPS):
        # What the sample does not determine stays random, so that no mode of the whole is hidden from it.
        modes = np.linalg.qr(sample.T @ (sample @ modes) + 1e-14 * modes)[0]
    return modes


def _sample(tensor: np.ndarray, axis: int, most_lines: int, most_length: int, rng: np.random.Generator) -> np.ndarray:
    def choose(count: int, most: int) -> np.ndarray:
        return np.sort(rng.choice(count, min(count, most), replace=False))

    lines = np.moveaxis(tensor, axis, -1)
    picks = np.unravel_index(choose(lines[..., 0].size, most_lines), lines.shape[:-1])
    return lines[*(pick[:, None] for pick in picks), choose(lines.shape[-1], most_length)].astype(np.float64)
