"""Conjugate gradients for use inside `jit`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

State = tuple[jax.Array, jax.Array, jax.Array, jax.Array]


def minimise(
    precision: Callable[[jax.Array], jax.Array], start: jax.Array, free: jax.Array, steps: int | jax.Array
) -> jax.Array:
    """Lower xᵀ·precision(x) by changing the `free` entries of `start`."""

    def ratio(top: jax.Array, bottom: jax.Array) -> jax.Array:
        return jnp.where(bottom > 0, top / bottom, 0)

    def step(_: int, state: State) -> State:
        x, residual, direction, square = state
        image = jnp.where(free, precision(direction), 0)
        length = ratio(square, jnp.vdot(direction, image))
        residual = residual - length * image
        new_square = jnp.vdot(residual, residual)
        return x + length * direction, residual, residual + ratio(new_square, square) * direction, new_square

    residual = jnp.where(free, -precision(start), 0)
    return jax.lax.fori_loop(0, steps, step, (start, residual, residual, jnp.vdot(residual, residual)))[0]
