"""Slow, plain versions of the paper's algorithms, to compare with."""

import numpy as np


def unfold(tensor, axis):
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)


def truncate(tensor, rank, axes):
    """Project each of `axes` on the leading left singular vectors of its unfolding."""
    model = tensor
    for axis in axes:
        unfolding = unfold(tensor, axis)
        basis = np.linalg.eigh(unfolding @ unfolding.T)[1][:, ::-1][:, :rank]
        model = np.moveaxis(np.tensordot(basis @ basis.T, model, (1, axis)), 0, axis)
    return model


def paper_loop(gappy, start, rank, method, tol=1e-4, max_iter=1000):
    """(filled, iterations). NaN in `start` are solids: they are filled too, but their change is not counted."""
    free = np.isnan(gappy)
    counted = free & ~np.isnan(start)
    measured = np.ma.masked_invalid(gappy.astype(float))
    fluctuation = np.sqrt(((measured - measured.mean(axis=-1, keepdims=True)) ** 2).mean())
    level = np.nanmean(start, axis=tuple(range(1, start.ndim)), keepdims=True)
    filled = np.where(np.isnan(start), level, start).astype(float)
    axes = range(gappy.ndim) if method == "hosvd" else [gappy.ndim - 1]
    for iteration in range(1, max_iter + 1):
        model = truncate(filled, rank, axes)
        change = np.sqrt(np.mean((model - filled)[counted] ** 2))
        filled = np.where(free, model, filled)
        if change <= tol * fluctuation:
            return filled, iteration
    return filled, max_iter
