"""Other programs' gap fillers, on (component, *space, time) arrays with NaN."""

import contextlib
import io
from collections.abc import Callable

import numpy as np

RANK = 10


def per_snapshot(fill: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda gappy: np.stack([fill(snapshot) for snapshot in np.moveaxis(gappy, -1, 0)], axis=-1)


def scipy_snapshot(snapshot: np.ndarray, axes: list[np.ndarray] | None = None) -> np.ndarray:
    """One triangulation serves all components. Outside the hull stands the mean."""
    from scipy.interpolate import LinearNDInterpolator

    points = np.stack(np.meshgrid(*(axes or map(np.arange, snapshot.shape[1:])), indexing="ij"), axis=-1)
    gaps = np.isnan(snapshot).any(axis=0)
    filled = snapshot.copy()
    filled[:, gaps] = LinearNDInterpolator(points[~gaps], snapshot[:, ~gaps].T)(points[gaps]).T
    return np.where(np.isnan(filled), np.nanmean(snapshot, axis=tuple(range(1, snapshot.ndim)), keepdims=True), filled)


def openpiv_snapshot(snapshot: np.ndarray) -> np.ndarray:
    """The settings of OpenPIV's tutorial, with more iterations so that larger gaps close."""
    from openpiv.filters import replace_outliers

    u, v, *w = snapshot.astype(float) if len(snapshot) > 1 else snapshot.astype(float)[[0, 0]]
    flags = np.isnan(snapshot).any(axis=0)
    filled = replace_outliers(u, v, flags, *w, method="localmean", max_iter=10, kernel_size=2)
    return np.ma.filled(np.ma.stack(filled), np.nan)[: len(snapshot)]


def biharmonic_snapshot(snapshot: np.ndarray) -> np.ndarray:
    from skimage.restoration import inpaint_biharmonic

    return inpaint_biharmonic(np.nan_to_num(snapshot), np.isnan(snapshot).any(axis=0), channel_axis=0)


def tensorly_tucker(gappy: np.ndarray) -> np.ndarray:
    """With its default start and stopping rule, and the mean at the gaps."""
    from tensorly import tucker_to_tensor
    from tensorly.decomposition import tucker

    ranks = [min(RANK, length) for length in gappy.shape]
    mask = np.isfinite(gappy).astype(gappy.dtype)
    model = tucker(np.nan_to_num(gappy, nan=np.nanmean(gappy)), ranks, mask=mask, random_state=0)
    return np.where(mask, gappy, tucker_to_tensor(model))


def pydineof(gappy: np.ndarray) -> np.ndarray:
    """Up to 40 modes, 60 iterations a mode. It takes logarithms of positive images, so it is given exponentials."""
    import xarray as xr
    from pydineof import run_2D

    level, unit = np.nanmean(gappy), np.nanstd(gappy)
    images = np.exp((gappy - level) / unit).reshape(-1, *gappy.shape[-2:])
    days = np.datetime64("2000-01-01", "ns") + np.arange(gappy.shape[-1]).astype("timedelta64[D]")
    data = xr.DataArray(images, {"y": range(len(images)), "x": range(images.shape[1]), "time": days})
    modes = min(40, gappy.shape[-1] - 7)
    with contextlib.redirect_stdout(io.StringIO()):
        filled = run_2D(data, data.notnull().any("time"), nev=modes, ncv=modes + 6, nitemax=60, seed=0)
    restored = np.log(filled.transpose("y", "x", "time").values).reshape(gappy.shape) * unit + level
    return np.where(np.isnan(gappy), restored, gappy)
