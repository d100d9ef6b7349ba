"""Cubic filling: the least bent surface through each snapshot's measured values. In 1-D it is the cubic spline."""

from functools import partial
from itertools import combinations_with_replacement

import jax
import jax.numpy as jnp
import numpy as np

from pyrecon.decompositions.precision import full_precision
from pyrecon.methods.conjugate_gradients import minimise
from pyrecon.methods.problem import Problem

_STEPS = 40
_VALUES_PER_BLOCK = 1 << 20


def unbend(problem: Problem) -> None:
    """Smooth the kinks out of values that are already filled, solids included."""
    values, survey = problem.values, problem.survey
    times = values.shape[-1]
    step = min(times, max(1, _VALUES_PER_BLOCK // values[..., 0].size))
    finest = min((np.diff(at).min() for at in problem.grid.space if len(at) > 1), default=1)
    axes = [(at / finest).astype(np.float64) for at in problem.grid.space]
    unit = survey.fluctuation() or 1.0
    for start in range(0, times, step):
        # The last block overlaps the one before it, so that all have one shape and one compilation.
        part = slice(min(start, times - step), start + step)
        has_data = (survey.snapshot_counts[:, part] > 0).reshape(len(values), *[1] * len(axes), -1)
        free = survey.missing(time=part) & has_data
        with full_precision():
            smooth = np.asarray(_least_bent(values[..., part], free, axes, unit))
        np.copyto(values[..., part], smooth, where=free)


@jax.jit
def _least_bent(block: jax.Array, free: jax.Array, axes: list[jax.Array], unit: float) -> jax.Array:
    mean = block.mean(axis=tuple(range(1, block.ndim)), keepdims=True)
    return mean + unit * minimise(jax.grad(partial(_bending, axes=axes)), (block - mean) / unit, free, _STEPS)


def _bending(block: jax.Array, axes: list[jax.Array]) -> jax.Array:
    def slope(field: jax.Array, axis: int, at: jax.Array) -> jax.Array:
        spacing = jnp.diff(at).astype(field.dtype).reshape(-1, *[1] * (field.ndim - axis - 2))
        return jnp.diff(field, axis=axis + 1) / spacing

    energy = jnp.zeros((), block.dtype)
    for first, second in combinations_with_replacement(range(len(axes)), 2):
        at = axes[second] if first != second else (axes[first][1:] + axes[first][:-1]) / 2
        curvature = slope(slope(block, first, axes[first]), second, at)
        energy += (1 if first == second else 2) * jnp.sum(curvature**2)
    return energy
