"""Prediction filters that vary over the grid: each point's own least squares, shrunk towards its region's."""

import numpy as np

from pyrecon.kernels.blurring import blur_axes
from pyrecon.kernels.stencil import Filters, Groups, Stencil, zero_field

# In samples per coefficient.
_REGION_SAMPLES, _POOLED_SAMPLES, _PRIOR_SAMPLES, _OWN_SAMPLES = 48, 16, 3, 6
_THRIFTY_SAMPLES = 6  # neighbouring points share a filter until it has this many
_REGION_BLUR = 1.0  # regions
_GLOBAL_SHARE = 0.05
_SHARP_TRUST = 20.0
_GAP_TRUST = 0.3


class FilterLearner:
    """For one set of taps. `gaps` is a one-component field with the share of each vector that is not measured."""

    def __init__(
        self, fluid: np.ndarray, taps: np.ndarray, components: int, times: int, gaps: np.ndarray, thrifty: bool
    ) -> None:
        self.stencil = stencil = Stencil(fluid, taps, components, times)
        self.unit_weights = zero_field(stencil.points, 1, times, gaps.dtype)
        self.unit_weights[..., :times] = 1
        self.trust, self._near_dead = self._trust(Stencil(fluid, taps, 1, times), gaps)
        patterns = stencil.patterns()
        self._region, self._regions = _tiles(fluid, _REGION_SAMPLES * stencil.size / times)
        # Points that lack neighbours cannot inform a region, unless all do.
        self._whole = Groups.of(
            self._region, int(np.prod(self._regions)), patterns == 0 if (patterns == 0).any() else None
        )
        self._regional = _split(self._region, patterns)
        sharing = _THRIFTY_SAMPLES if thrifty else 1
        self._local = _split(_tiles(fluid, sharing * stencil.size / times)[0], patterns)

    def fit(self, values: np.ndarray, ridge: float, local: bool) -> Filters:
        """`ridge` is relative to the variance. Unless `local`, the filters are those of the regions."""
        stencil = self.stencil
        samples = stencil.points * stencil.times / stencil.size
        stride = max(1, int(samples / len(self._whole.start) / _POOLED_SAMPLES))
        priors = _blur(*stencil.pool(values, self.trust, self._whole, stride), self._regions)
        groups = self._local if local else self._regional
        stride = max(1, int(samples / len(groups.start) / _OWN_SAMPLES)) if local else 0
        # A filter fitted beside a dead sensor would learn to repeat that sensor's own fill.
        kept = self.trust[self._near_dead]
        self.trust[self._near_dead] = 0
        filters = stencil.fit(
            values, self.trust, groups, stride, priors, self._region, _PRIOR_SAMPLES * stencil.size, ridge
        )
        self.trust[self._near_dead] = kept
        return filters

    def _trust(self, scalar: Stencil, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights for learning: low where a stencil has more gaps than most, since fills confirm their own filter."""
        times, taps = scalar.times, len(scalar.taps)
        average = Filters(
            np.zeros(scalar.points, np.int32), np.full((1, scalar.depth + 1, taps, 1), 1 / taps, gaps.dtype)
        )
        trust = scalar.whiten(gaps, average, self.unit_weights, zero_field(scalar.points, 1, times, gaps.dtype))
        usual = np.clip(np.quantile(trust[:: max(1, len(trust) // 500), 0, scalar.depth : times], 0.1), 0, 1)
        trust -= float(usual + 3 * np.sqrt(usual * (1 - usual) / taps))
        np.maximum(trust, 0, out=trust)
        trust *= _SHARP_TRUST * _SHARP_TRUST * trust
        trust += 1
        np.divide(self.unit_weights - (1 - _GAP_TRUST) * gaps, trust, out=trust)
        trust[..., np.flatnonzero(gaps.min(axis=(0, 1)) == 1)] *= 1e-3
        trust *= float(trust[..., :times].size / trust.sum())
        return trust, scalar.touches(gaps[:, 0, :times].min(axis=1) > 0)


def _tiles(fluid: np.ndarray, points: float) -> tuple[np.ndarray, list[int]]:
    """Each fluid point's tile, for near-cubic tiles of about that many points, and the tiles along each axis."""
    counts = [1] * fluid.ndim
    for done, axis in enumerate(np.argsort(fluid.shape)):
        length = fluid.shape[axis]
        counts[axis] = int(np.clip(round(length / points ** (1 / (fluid.ndim - done))), 1, length))
        points /= length / counts[axis]
    index = [i * count // length for i, count, length in zip(np.nonzero(fluid), counts, fluid.shape, strict=True)]
    return np.ravel_multi_index(index, counts), counts


def _split(tile: np.ndarray, patterns: np.ndarray) -> Groups:
    """The points of a tile that lack the same neighbours, numbered in the order of the tiles."""
    _, pattern = np.unique(patterns, return_inverse=True)
    keys, label = np.unique(tile * (pattern.max() + 1) + pattern, return_inverse=True)
    return Groups.of(label, len(keys))


def _blur(grams: np.ndarray, totals: np.ndarray, regions: list[int]) -> np.ndarray:
    """Mean products per region, from its own sums, its neighbours' and a little of everyone's."""
    overall = grams.sum(axis=0) / max(float(totals.sum()), 1e-30)
    grams, totals = blur_axes(grams, regions, _REGION_BLUR), blur_axes(totals, regions, _REGION_BLUR)
    share = _GLOBAL_SHARE * float(totals.mean()) + 1e-30
    grams += share * overall
    grams /= (totals + share).astype(grams.dtype)[:, None, None]
    return grams
