"""Other programs, each used as its docs advise, on (component, *space, time) arrays with NaN."""

import contextlib
import io
from collections.abc import Callable

import numpy as np

RANK = 10


def per_snapshot(fill: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda gappy: np.stack([fill(snapshot) for snapshot in np.moveaxis(gappy, -1, 0)], axis=-1)


def scipy_snapshot(snapshot: np.ndarray, axes: list[np.ndarray] | None = None) -> np.ndarray:
    """One triangulation serves all components. Outside the hull it leaves NaN."""
    from scipy.interpolate import LinearNDInterpolator

    points = np.stack(np.meshgrid(*(axes or map(np.arange, snapshot.shape[1:])), indexing="ij"), axis=-1)
    gaps = np.isnan(snapshot).any(axis=0)
    filled = snapshot.copy()
    filled[:, gaps] = LinearNDInterpolator(points[~gaps], snapshot[:, ~gaps].T)(points[gaps]).T
    return filled


def openpiv_snapshot(snapshot: np.ndarray) -> np.ndarray:
    """The settings of OpenPIV's tutorial, with more iterations so that larger gaps close."""
    from openpiv.filters import replace_outliers

    u, v, *w = snapshot.astype(float) if len(snapshot) > 1 else snapshot.astype(float)[[0, 0]]
    flags = np.isnan(snapshot).any(axis=0)
    filled = replace_outliers(u, v, flags, *w, method="localmean", max_iter=10, kernel_size=2)
    return np.ma.filled(np.ma.stack(filled), np.nan)[: len(snapshot)]


def openpiv_outliers(snapshot: np.ndarray) -> np.ndarray:
    """The normalised median test at its usual threshold, with a tenth of the spread for the 0.1 pixel."""
    from openpiv.validation import local_norm_median_val

    flags = local_norm_median_val(snapshot[0], snapshot[-1], 0.1 * np.nanstd(snapshot), threshold=2)
    return openpiv_snapshot(np.where(flags, np.nan, snapshot))


def gaussian_filter(noisy: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.gaussian_filter(noisy, 0.7, truncate=3, axes=range(1, noisy.ndim))


def zoom_snapshot(snapshot: np.ndarray, factor: int, order: int) -> np.ndarray:
    from scipy import ndimage

    zoom = [((n - 1) * factor + 1) / n for n in snapshot.shape[1:]]
    return np.stack([ndimage.zoom(part, zoom, order=order, mode="nearest") for part in np.nan_to_num(snapshot)])


def biharmonic_snapshot(snapshot: np.ndarray) -> np.ndarray:
    from skimage.restoration import inpaint_biharmonic

    return inpaint_biharmonic(np.nan_to_num(snapshot), np.isnan(snapshot).any(axis=0), channel_axis=0)


def numpy_svd(series: np.ndarray) -> Callable[[], np.ndarray]:
    """Returns the function that expands the modes."""
    left, strengths, right = np.linalg.svd(series.reshape(-1, series.shape[-1]), full_matrices=False)
    return lambda: (left[:, :RANK] * strengths[:RANK]) @ right[:RANK]


def tucker_ranks(series: np.ndarray) -> list[int]:
    return [min(RANK, length) for length in series.shape]


def tensorly_modes(series: np.ndarray) -> Callable[[], np.ndarray]:
    """Returns the function that expands the modes."""
    from tensorly.decomposition import tucker

    return tucker(series, tucker_ranks(series), random_state=0).to_tensor


def tensorly_tucker(gappy: np.ndarray) -> np.ndarray:
    """With its default start and stopping rule, and the mean at the gaps."""
    from tensorly import tucker_to_tensor
    from tensorly.decomposition import tucker

    mask = np.isfinite(gappy).astype(gappy.dtype)
    model = tucker(np.nan_to_num(gappy, nan=np.nanmean(gappy)), tucker_ranks(gappy), mask=mask, random_state=0)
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
