"""Time and peak memory of whole repairs with 40% gaps, each in a process of its own. Linux only.

A small repair comes first, so that loading the libraries is left out. Compilation for the shape is counted.
"""

import argparse
import multiprocessing
import time

import pyrecon
from benchmarks import common


def measure(shape: tuple[int, ...], method: str) -> None:
    options = {"rank": 10} if method in ("svd", "hosvd") else {}
    gappy = common.remove_at_random(common.waves(shape))
    pyrecon.repair(gappy[:, *[slice(14)] * (len(shape) - 1)], method, **options)
    before = common.reset_peak_memory()
    start = time.perf_counter()
    pyrecon.repair(gappy, method, **options)
    seconds = time.perf_counter() - start
    common.print_row(
        shape, method, seconds, 1e6 * seconds / gappy.size, (common.memory("VmHWM") - before) / gappy.nbytes
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=common.parse_shape, help="such as 2x56x62x6297")
    parser.add_argument("--methods", nargs="+", default=["auto", "hosvd", "svd"])
    arguments = parser.parse_args()
    common.print_header("shape", "method", "seconds", "µs a value", "peak memory ÷ input")
    for shape in arguments.shapes or common.PAPER_SHAPES:
        for method in arguments.methods:
            process = multiprocessing.get_context("spawn").Process(target=measure, args=(shape, method))
            process.start()
            process.join()
