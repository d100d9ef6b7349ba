"""Gives the fine parts of each coarse cell their mean back, with the code of libpyrecon."""

import _pyrecon
import numpy as np

from pyrecon.kernels.runtime import in_threads, row_chunks


def keep_means(fine: np.ndarray, means: np.ndarray, solid: np.ndarray, bounds: np.ndarray) -> None:
    """Shift the fluid parts of each cell to its mean, and flatten them as far as the (component, 2) bounds need.

    The arrays are (component, *space, time) with the same snapshots, and the factors are whole.
    """
    in_3d = (..., *[None] * (5 - fine.ndim), slice(None))
    fine, means, solid = fine[in_3d], means[in_3d], np.broadcast_to(solid.view(np.uint8), fine.shape)[in_3d]
    rows = means.shape[1]
    factor = fine.shape[1] // rows

    def keep(task: tuple[int, slice]) -> None:
        component, cells = task
        parts = component, slice(cells.start * factor, cells.stop * factor)
        _pyrecon.keep_cell_means(means[task], solid[parts], fine[parts], *bounds[component])

    in_threads(keep, [(c, cells) for c in range(len(fine)) for cells in row_chunks(rows, fine[0].size // rows)])
