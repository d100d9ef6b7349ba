"""Gaps to test the methods on. All components of a vector go together, as in PIV."""

import numpy as np
from scipy import ndimage

from pyrecon.errors import InputError

_PATCH_SMOOTHING = 3  # cells, which gives patches about 10 wide


def make_gaps(kind: str, share: float, fluid: np.ndarray, seed: int = 0) -> np.ndarray:
    """Choose `share` of the (*space, time) points in `fluid`."""
    rng = np.random.default_rng(seed)
    *space, times = fluid.shape
    if kind == "snapshots":
        if times < 3:
            raise InputError("removing snapshots needs at least 3 of them; choose another kind of gap")
        # The first and last stay, so that no method has to extrapolate.
        lost = 1 + rng.permutation(times - 2)[: max(round(share * times), 1)]
        return fluid & np.isin(np.arange(times), lost)
    candidates = fluid.any(axis=-1, keepdims=True) if kind == "sensors" else fluid
    noise = rng.standard_normal(candidates.shape, np.float32)
    if kind == "patches":
        ndimage.gaussian_filter(noise, [*(min(_PATCH_SMOOTHING, n / 8) for n in space), 0], mode="wrap", output=noise)
    return fluid & (noise <= np.quantile(noise[candidates], share))
