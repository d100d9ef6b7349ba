"""Space-time kriging with one learned spectrum for a whole block. All of its arithmetic is JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import next_fast_len

from pyrecon.decompositions.precision import full_precision
from pyrecon.kernels.blurring import blur_axes
from pyrecon.methods import spectrum
from pyrecon.methods.conjugate_gradients import minimise
from pyrecon.methods.problem import Problem, Progress
from pyrecon.methods.starts import start
from pyrecon.methods.trial import Trial

# Floors of the spectrum, relative to its mean. A high one is solved quickly, and starts the next.
_FLOORS, _STEPS = (1e-2, 1e-3, 1e-4, 1e-4, 1e-5), 30
_POLISH_FLOOR, _POLISH_STEPS = 1e-4, 20
_LEAST_GAIN = 0.02  # of a round, to go on
_PADDING = 8  # unknown cells, so that opposite edges do not meet
_LONG = 8  # snapshots, from which each point has its own mean and scale
_SCALE_BLUR = 2.0


class Kriging:
    """Fills `trial.problem`, whose values must hold a start, for as long as the trial's error falls."""

    name, hints = "kriging", ()

    def __init__(self, trial: Trial) -> None:
        problem = trial.problem
        start(problem, "cubic")
        self.history: list[float] = []
        self._field = field = _Field(problem.values, trial.missing)
        for done, floor in enumerate(_FLOORS, start=1):
            field.refine(floor, _STEPS)
            filled = field.values()
            self.history.append(trial.score(filled[trial.index]))
            problem.report(Progress(self.name, done, len(_FLOORS)))
            if done > 1 and self.history[-1] > (1 - _LEAST_GAIN) * self.history[-2]:
                break
        np.copyto(problem.values, filled, where=trial.missing)

    def finish(self, problem: Problem, missing: np.ndarray, before: np.ndarray) -> None:
        """Fill again, now that some of the values that were filled `before` are measured."""
        self._field.update(problem.values - before, missing)
        self._field.refine(_FLOORS[len(self.history) - 1], _STEPS)
        np.copyto(problem.values, self._field.values(), where=missing)


def polish(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """One round of kriging, with the spectrum of a good fill."""
    field = _Field(values, missing)
    field.refine(_POLISH_FLOOR, _POLISH_STEPS)
    return field.values()


class _Field:
    """A block with zero mean and even variance, padded, on the device. NaN may remain in solids."""

    def __init__(self, values: np.ndarray, missing: np.ndarray) -> None:
        self._shape = values.shape
        known = ~np.isnan(values)
        pooled = (values.ndim - 1,) if values.shape[-1] >= _LONG else tuple(range(1, values.ndim))
        counts = known.sum(axis=pooled, keepdims=True, dtype=values.dtype)
        sums = values.sum(axis=pooled, keepdims=True, where=known, dtype=np.float64)
        self._means = (sums / np.maximum(counts, 1)).astype(values.dtype)
        centred = np.where(known, values - self._means, 0)
        squares = np.einsum("...t,...t->...", centred, centred, dtype=np.float64)[..., None].sum(
            axis=pooled, keepdims=True
        )
        self._scales = np.stack([_scale(*pair) for pair in zip(squares, counts, strict=True)]).astype(values.dtype)
        centred /= self._scales

        shape = (len(values), *([length for length in values.shape[1:] if length > 1] or [1]))
        padding = ((0, 0), *((0, next_fast_len(n + min(n, _PADDING), real=True) - n) for n in shape[1:]))
        self._inside = tuple(map(slice, shape))
        with full_precision():
            self._block, self._free = _pad(centred.reshape(shape), missing.reshape(shape), padding)

    def update(self, change: np.ndarray, missing: np.ndarray) -> None:
        """Change the values and the mask, and keep the padding as it has settled."""
        shape = [part.stop for part in self._inside]
        with full_precision():
            self._block = self._block.at[self._inside].add(np.nan_to_num(change / self._scales).reshape(shape))
            self._free = self._free.at[self._inside].set(missing.reshape(shape))

    def refine(self, floor: float, steps: int) -> None:
        with full_precision():
            self._block = _refine(self._block, self._free, floor, steps)

    def values(self) -> np.ndarray:
        values = np.asarray(self._block)[self._inside].reshape(self._shape) * self._scales
        values += self._means
        return values


def _scale(squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The local standard deviation of one component."""
    squares, counts = (blur_axes(part.astype(np.float64), part.shape[:-1], _SCALE_BLUR) for part in (squares, counts))
    variances = squares / np.maximum(counts, 1e-9)
    return np.sqrt(variances + 1e-3 * variances.mean()) if variances.any() else np.ones_like(variances)


@partial(jax.jit, static_argnames="padding")
def _pad(block: jax.Array, free: jax.Array, padding: tuple[tuple[int, int], ...]) -> tuple[jax.Array, jax.Array]:
    """The padding starts as a straight line from the last cell to the first."""
    for axis, (_, cells) in enumerate(padding):
        shares = (jnp.arange(1, cells + 1, dtype=block.dtype) / (cells + 1)).reshape(-1, *[1] * (block.ndim - 1 - axis))
        first, last = (jax.lax.index_in_dim(block, end, axis) for end in (0, -1))
        block = jnp.concatenate([block, last + shares * (first - last)], axis)
    return block, jnp.pad(free, padding, constant_values=True)


@partial(jax.jit, donate_argnames="block")
def _refine(block: jax.Array, free: jax.Array, floor: float, steps: int) -> jax.Array:
    precision = spectrum.inverse(spectrum.estimate(block), floor * jnp.mean(block * block) + 1e-12)
    return minimise(partial(spectrum.apply, precision), block, free, steps)
