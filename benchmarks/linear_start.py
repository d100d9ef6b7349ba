"""Milliseconds per snapshot of linear filling with 40% gaps, beside SciPy's LinearNDInterpolator."""

import numpy as np

import pyrecon
from benchmarks import common, peers

SHAPES = [(2, 56, 62, 2000), (2, 301, 111, 400), (1, 257, 131, 101), (3, 50, 20, 32, 64), (1, 23, 29, 31, 53)]


def measure(shape: tuple[int, ...], stretched: bool) -> None:
    gappy = common.remove_at_random(common.waves(shape))
    axes = [np.arange(length, dtype=float) for length in shape[1:-1]]
    if stretched:
        axes[1] = np.sinh(3 * axes[1] / shape[2]) * shape[2] / 10
    ours = common.best_time(lambda: pyrecon.repair(gappy, "linear", coords=[*axes, None])) / shape[-1]
    peer = common.best_time(lambda: peers.scipy_snapshot(gappy[..., 0], axes), repeats=3 if len(axes) == 2 else 1)
    common.print_row(shape, "stretched" if stretched else "even", 1e3 * ours, 1e3 * peer, peer / ours)


if __name__ == "__main__":
    common.print_header("shape", "grid", "pyrecon", "SciPy", "ratio")
    for shape in SHAPES:
        measure(shape, stretched=False)
    for shape in SHAPES[1], SHAPES[4]:
        measure(shape, stretched=True)
