"""The covariance of a scalar or a vector field in space and time. Distances are in grid steps.

It is a sum of parts, each a Matérn covariance written as a mixture of Gaussians: one part for each component and, in
a vector field, one that has no divergence. All parts drift together, and small scales are forgotten first.
"""

from dataclasses import dataclass

import numpy as np

_SCALES = 2.0 ** np.arange(-4, 5.1, 0.5)
_STEP_VARIANCE = -np.expm1(-0.5 / _SCALES**2)
_LEAST_NOISE = 1e-11  # of the variance: keeps the systems solvable

# A part's parameters, as logarithms; a shape follows them: stretches and then shears.
SIZE, SMOOTHNESS, LENGTH, NOISE, SHAPE = range(5)


@dataclass(frozen=True)
class Covariance:
    parts: np.ndarray  # (part, parameter). The divergence-free part's NOISE is not used
    # In a vector field, the component along each axis, and the factors that make the divergence zero.
    along: tuple[int, ...] = ()
    factors: np.ndarray | None = None
    # Over one `period`: the drift along each axis, then the log rate of decay, its power of the scale and of the lag.
    motion: np.ndarray | None = None
    period: float = 1.0

    @property
    def components(self) -> int:
        return len(self.along) or 1

    def __call__(self, lags: np.ndarray) -> np.ndarray:
        """At (lag, axes + 1) lags, as (lag, component, component), without the noise."""
        motion = None if self.motion is None else self.motion[None]
        return np.sum([self.part(index, part[None], motion, lags)[0] for index, part in enumerate(self.parts)], axis=0)

    def noise(self) -> np.ndarray:
        return noise_variance(self.parts[: self.components])

    def part(self, index: int, parameters: np.ndarray, motion: np.ndarray | None, lags: np.ndarray) -> np.ndarray:
        """One part, for several trials of its parameters or of the motion at once."""
        dims = lags.shape[1] - 1
        apart, decay = lags[None, :, :-1], 0.0
        if motion is not None:
            delay = lags[:, -1, None] / self.period
            rate, by_scale, by_lag = motion[:, dims:].T[..., None, None]
            apart = apart - delay * motion[:, None, :dims]
            decay = (np.abs(delay) * np.exp(rate) * _SCALES**-by_scale) ** by_lag
        root = _shape_root(parameters[:, SHAPE:], dims)
        squares = np.square(apart @ root.mT).sum(axis=-1)
        gaussians = np.exp(-np.minimum(squares[..., None] * (0.5 / _SCALES**2) + decay, 300))
        shares = _scale_shares(parameters)[..., None]
        level = (gaussians @ shares)[..., 0]
        values = np.zeros((*level.shape, self.components, self.components))
        if self.factors is None or index < self.components:
            values[..., index, index] = level
            return values
        curvature = (gaussians @ (shares / _SCALES[:, None] ** 2))[..., 0]
        swirl = ((dims - 1) * level - squares * curvature)[..., None, None] * np.linalg.inv(root.mT @ root)[:, None]
        swirl += curvature[..., None, None] * apart[..., None] * apart[..., None, :]
        values[..., np.array(self.along)[:, None], self.along] = swirl / np.outer(self.factors, self.factors)
        return values


def noise_variance(parts: np.ndarray) -> np.ndarray:
    return np.exp(parts[:, NOISE]) + _LEAST_NOISE * _scale_shares(parts).sum(axis=1)


def _scale_shares(parts: np.ndarray) -> np.ndarray:
    """Scaled so that SIZE sets the change over one step, which the data shows best."""
    size, smoothness, length = np.exp(parts[:, :NOISE].T[..., None])
    logs = smoothness * (2 * np.log(_SCALES) - (_SCALES / length) ** 2)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return size * shares / (shares @ _STEP_VARIANCE)[:, None]


def _shape_root(shapes: np.ndarray, dims: int) -> np.ndarray:
    """Triangular matrices with determinant one."""
    root, stretches = np.zeros((len(shapes), dims, dims)), shapes[:, : dims - 1]
    axis = np.arange(dims)
    root[:, axis, axis] = np.exp(np.column_stack([stretches, -stretches.sum(axis=1)]))
    root[:, axis[:, None] < axis] = shapes[:, dims - 1 :]
    return root


class Pairs:
    """The distinct lags between two lists of (component, *offsets, lag), since most of them repeat."""

    def __init__(self, left: np.ndarray, right: np.ndarray, components: int) -> None:
        lags = (left[:, None, 1:] - right[None, :, 1:]).reshape(-1, left.shape[1] - 1)
        keys = np.zeros(len(lags), np.int64)
        for column in lags.T:
            levels, codes = np.unique(column.round(9), return_inverse=True)
            keys = keys * len(levels) + codes
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        self.lags = lags[first].astype(float)
        rows, columns = left[:, :1].astype(int), right[:, 0].astype(int)
        self.index = (which.reshape(len(left), -1) * components + rows) * components + columns

    def matrix(self, table: np.ndarray) -> np.ndarray:
        """From a covariance's values at `lags`."""
        return table.ravel()[self.index]
