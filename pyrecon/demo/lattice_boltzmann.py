"""A D2Q9 lattice Boltzmann solver with one relaxation time, in lattice units. Arrays are (direction, y, x)."""

import numpy as np

from pyrecon.kernels.runtime import compiled

_EAST = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
_NORTH = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
_OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
_WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1], np.float32) / 36
_F = np.float32


class Flow:
    """The edges keep the velocity they start with, except the last column, where the fluid leaves."""

    def __init__(self, velocity: np.ndarray, solid: np.ndarray, viscosity: float) -> None:
        self._solid, self._rate = solid, _F(1 / (3 * viscosity + 0.5))
        along = np.multiply.outer(_EAST, velocity[0]) + np.multiply.outer(_NORTH, velocity[1])
        equilibrium = _WEIGHTS[:, None, None] * (1 + 3 * along + 4.5 * along**2 - 1.5 * (velocity**2).sum(axis=0))
        self._populations = equilibrium.astype(_F)
        self._spare = self._populations.copy()

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            _stream_and_collide(self._populations, self._spare, self._solid, self._rate)
            self._populations, self._spare = self._spare, self._populations
            # Copied velocity at unit density lets vortices out and keeps the mass from drifting.
            last = self._populations[:, :, -2]
            self._populations[:, :, -1] = last / last.sum(axis=0)

    def velocity(self) -> np.ndarray:
        """(component, y, x), with NaN in the solid."""
        momentum = np.einsum("cq,qyx->cyx", np.array([_EAST, _NORTH], _F), self._populations)
        return np.where(self._solid, np.nan, momentum / self._populations.sum(axis=0))


@compiled
def _stream_and_collide(old: np.ndarray, new: np.ndarray, solid: np.ndarray, rate: np.float32) -> None:
    """One row and one direction at a time, so that every inner loop is vectorised."""
    width = old.shape[2] - 2
    density, u, v = np.empty(width, _F), np.empty(width, _F), np.empty(width, _F)
    for y in range(1, old.shape[1] - 1):
        for x in range(width):
            density[x] = u[x] = v[x] = 0
        for q in range(9):
            arriving, east, north = old[q, y - _NORTH[q], 1 - _EAST[q] :], _F(_EAST[q]), _F(_NORTH[q])
            for x in range(width):
                density[x] += arriving[x]
                u[x] += east * arriving[x]
                v[x] += north * arriving[x]
        for x in range(width):
            u[x] /= density[x]
            v[x] /= density[x]
        wall = solid[y, 1:]
        for q in range(9):
            arriving, east, north = old[q, y - _NORTH[q], 1 - _EAST[q] :], _F(_EAST[q]), _F(_NORTH[q])
            bounced, leaving, weight = old[_OPPOSITE[q], y + _NORTH[q], 1 + _EAST[q] :], new[q, y, 1:], _WEIGHTS[q]
            for x in range(width):
                along = east * u[x] + north * v[x]
                shape = _F(1) + along * (_F(3) + _F(4.5) * along) - _F(1.5) * (u[x] * u[x] + v[x] * v[x])
                relaxed, returned = arriving[x] + rate * (weight * density[x] * shape - arriving[x]), bounced[x]
                leaving[x] = returned if wall[x] else relaxed
