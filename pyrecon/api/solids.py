"""Solid masks: the user's, or inferred from what is never measured."""

from typing import Any

import numpy as np

from pyrecon.api.series import Series
from pyrecon.errors import InputError

MIN_SNAPSHOTS = 10  # shorter records cannot tell a body from bad luck
MIN_POINTS = 16
MIN_WIDTH = 3  # thinner regions are dead rows or clusters of sensors


def no_solid(series: Series) -> np.ndarray:
    return np.zeros((1, *series.shape[1:-1], 1), bool)


def given_mask(series: Series, mask: Any, name: str = "solid") -> np.ndarray:
    """A mask over the grid, and perhaps components and time, as (component or 1, *space, time or 1)."""
    array, letters = series.mask_axes(mask)
    if array.dtype != bool and not (array.dtype.kind in "fiu" and np.isin(array, (0, 1)).all()):
        raise InputError(f"{name} must hold only True and False, or 0 and 1; make it with a comparison")
    layout = series.layout
    lengths = dict(zip(layout.inner, series.shape, strict=True))
    orders = [letters] if letters else possible_orders(layout.letters)
    shapes = {order: tuple(lengths.get(letter, 1) for letter in order) for order in orders}
    fitting = {order.replace("1", ""): order for order, shape in shapes.items() if shape == array.shape}
    if not fitting:
        expected = " or ".join(dict.fromkeys(map(str, shapes.values())))
        raise InputError(f"{name} has shape {array.shape}, but this data needs {expected}")
    if len(fitting) > 1 and min(lengths["c"], lengths["t"]) > 1:
        raise InputError(f"{name} of shape {array.shape} could be per component or per snapshot; give the data's shape")
    inward = layout.inward(array.astype(bool), next(iter(fitting.values())))
    return np.ascontiguousarray(np.broadcast_to(inward, (len(inward), *series.shape[1:-1], inward.shape[-1])))


def as_argument(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A (component or 1, *space, time or 1) mask as `solid=` for data of `shape`, to be read in one way only."""
    if mask.shape[-1] == 1 and (mask == mask[0]).all():
        return mask[0, ..., 0]
    return mask[..., 0] if mask.shape[-1] == 1 and shape[:-1] != shape[1:] else np.broadcast_to(mask, shape)


def possible_orders(letters: str) -> list[str]:
    dropped = ("ct1", "c1", "t1", "1", "ct", "c", "t", "")
    return list(dict.fromkeys("".join(letter for letter in letters if letter not in drop) for drop in dropped))


def infer_solid(never_measured: np.ndarray) -> np.ndarray:
    """The large, thick regions of a (component, *space) mask, as (component, *space, 1)."""
    solid = np.zeros_like(never_measured)
    if never_measured.sum() >= MIN_POINTS:
        from scipy import ndimage

        block = np.ones([min(length, MIN_WIDTH) for length in never_measured.shape[1:]], bool)
        for inside, candidates in zip(solid, never_measured, strict=True):
            regions, _ = ndimage.label(candidates)
            is_solid = np.zeros(regions.max() + 1, bool)
            is_solid[regions[ndimage.binary_erosion(candidates, block)]] = True
            inside[...] = (is_solid & (np.bincount(regions.ravel()) >= MIN_POINTS))[regions]
    return solid[..., None]
