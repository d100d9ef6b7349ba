"""The options and ranks of the gappy loop."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class LoopSettings:
    init: str = "linear"
    criterion: str = "relative"
    tol: float | None = None
    max_iter: int = 200
    accelerate: bool = True
    grow: bool = True
    lattice: bool = False  # upscaling: the values hold a start, and the model overwrites points never measured too


def svd_ranks(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    """SVD truncates time alone."""
    return (*shape[:-1], min(rank, shape[-1], math.prod(shape[:-1])))


def hosvd_ranks(shape: tuple[int, ...], ranks: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(min(rank, length, math.prod(shape) // length) for rank, length in zip(ranks, shape, strict=True))
