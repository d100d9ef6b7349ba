"""Upscaling beside SciPy's `ndimage.zoom`: python -m benchmarks.upscaling splines|auto [2x57x63x1000:2 ...]

A case is a coarse shape and a factor. Times are nanoseconds an output value.
"""

import sys
from functools import partial

import numpy as np
from scipy import ndimage

import pyrecon
from benchmarks.common import best_time, parse_shape, print_header, print_row, waves

CASES = ["2x28x31x100:2", "2x151x56x1000:2", "3x50x20x32x100:2", "1x1000x1000x1:2", "1x128x128x1:2"]
_ZOOMED_VALUES = 2e6


def _repeats(coarse: np.ndarray) -> int:
    """A call of microseconds needs many runs to warm the caches. The peer gets as many."""
    return int(np.clip(_ZOOMED_VALUES // coarse.size, 3, 100))


def zoom_time(coarse: np.ndarray, fine_shape: tuple[int, ...], order: int) -> float:
    """A snapshot at a time from contiguous memory, which is its fastest use."""
    count = int(np.clip(_ZOOMED_VALUES // np.prod(fine_shape), 1, coarse.shape[-1]))
    snapshots = np.ascontiguousarray(np.moveaxis(coarse[0, ..., :count], -1, 0))
    ratios = np.divide(fine_shape, snapshots.shape[1:])
    seconds = best_time(
        lambda: [ndimage.zoom(snapshot, ratios, order=order) for snapshot in snapshots], _repeats(coarse)
    )
    return 1e9 * seconds / (count * np.prod(fine_shape))


def main(task: str, cases: list[str]) -> None:
    columns = ["linear", "zoom, order 1", "ratio", "cubic", "zoom, order 3", "ratio"] if task == "splines" else ["auto"]
    print_header("coarse shape", "factor", *columns)
    for case in cases:
        shape, factor = parse_shape(case.split(":")[0]), int(case.split(":")[1])
        run = partial(pyrecon.upscale, coarse := waves(shape), factor, progress=False)
        fine_shape, row = run("linear").data.shape, []
        for method, order in [("linear", 1), ("cubic", 3)] if task == "splines" else [("auto", 0)]:
            seconds = best_time(partial(run, method), _repeats(coarse) if order else 2)
            row.append(ours := float(1e9 * seconds / np.prod(fine_shape)))
            if order:
                row += [theirs := float(zoom_time(coarse, fine_shape[1:-1], order)), theirs / ours]
        print_row(shape, factor, *row)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or CASES)
