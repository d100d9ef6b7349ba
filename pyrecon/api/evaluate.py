"""`pyrecon.evaluate`: which method suits this data."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyrecon.api import checks
from pyrecon.api.choices import DAMAGE_SHARES, REPAIR_METHODS, UPSCALE_METHODS
from pyrecon.api.trials import Bench, Trial
from pyrecon.errors import InputError

_LOW_RANK = ("svd", "hosvd")
_PAPER_SHARES = (0.2, 0.4, 0.6)
_PAPER_RANKS = (5, 10, 15)
_PAPER_STARTS = ("linear", "zeros")
_PAPER_FACTORS = ((2, 1), (2, 2), (4, 2), (4, 4))


def evaluate(
    data: Any,
    methods: str | Sequence[str] = (),
    *,
    gaps: str | Sequence[str] = (),
    shares: float | Sequence[float] = (),
    factors: int | Sequence[int] = (),
    ranks: int | Sequence[int] = (),
    paper: bool = False,
    axes: str | None = None,
    coords: Any = None,
    periodic: str | Iterable[str] | None = None,
    solid: Any = None,
    variables: Sequence[str] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Damage a complete series and reconstruct it by each method. Errors are fractions, in one row a run.

    `gaps` and `shares` test repair, and `factors` upscaling; with none of them, every kind of gap is tried.
    `paper` runs the paper's study grid instead.
    """
    methods = [checks.one_of(method, UPSCALE_METHODS, "method") for method in _listed(methods)]
    gaps = [checks.one_of(kind, DAMAGE_SHARES, "kind of gap") for kind in _listed(gaps)]
    factors = [checks.whole_number(factor, "factor", 2) for factor in _listed(factors)]
    ranks = [checks.whole_number(rank, "rank") for rank in _listed(ranks)]
    shares = _listed(shares)
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in shares):
        raise InputError(f"a share is a fraction between 0 and 1, such as 0.4, not {shares}")
    if paper and (gaps or shares or factors or ranks or set(methods) - set(_LOW_RANK)):
        raise InputError("the paper's study sets its own gaps, factors and ranks; choose at most svd or hosvd")
    if "cubic" in methods and not factors:
        raise InputError("cubic only upscales; give a factor, or leave it out")
    if ranks and methods and not set(methods) & set(_LOW_RANK):
        raise InputError("only svd and hosvd take a rank; add one of them, or leave the rank out")
    bench = Bench(data, axes, variables, coords, periodic, solid, seed)
    if paper:
        return bench.run(list(_paper_trials(bench, methods)), progress)
    if not gaps and (shares or not factors):
        gaps = ["random"] if shares else list(DAMAGE_SHARES) if bench.snapshots >= 3 else ["random", "patches"]
    variants = [
        (method, rank)
        for method in methods or UPSCALE_METHODS
        for rank in (ranks if ranks and method in _LOW_RANK else [None])
    ]
    trials = [
        Trial(kind, method, share=share, rank=rank)
        for kind in gaps
        for share in shares or [DAMAGE_SHARES[kind]]
        for method, rank in variants
        if method in REPAIR_METHODS
    ]
    trials += [
        Trial("coarse", method, factor=tuple(factor if n > 1 else 1 for n in bench.space), rank=rank)
        for factor, (method, rank) in product(factors, variants)
    ]
    return bench.run(trials, progress)


def _paper_trials(bench: Bench, methods: Sequence[str]) -> Iterator[Trial]:
    is_matrix = len(bench.space) == 1
    for method in methods or ["svd" if is_matrix else "hosvd"]:
        for share, init, rank in product(_PAPER_SHARES, _PAPER_STARTS, _PAPER_RANKS):
            yield Trial("random", method, share=share, rank=rank, init=init)
    for in_plane in () if is_matrix else _PAPER_FACTORS:
        factor = (*in_plane, 1)[: len(bench.space)]
        for method, rank in product(methods or ["svd"], _PAPER_RANKS):
            yield Trial("coarse", method, factor=factor, rank=rank)
        yield Trial("coarse", "twin_decoder", factor=factor, is_trained=True)


def _listed(value: Any) -> list[Any]:
    return list(dict.fromkeys(value)) if np.ndim(value) else [value]
