"""Time and peak memory of whole repairs with 40% gaps, each in a process of its own. Linux only."""

import argparse
import multiprocessing
import re
import time
from pathlib import Path

import pyrecon
from benchmarks import common


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(shape: tuple[int, ...], method: str) -> None:
    options = {"rank": 10} if method in ("svd", "hosvd") else {}
    gappy = common.remove_at_random(common.waves(shape))
    before = memory("VmRSS")
    seconds = []
    for _ in ("first", "compiled"):
        start = time.perf_counter()
        iterations = pyrecon.repair(gappy, method, **options).iterations
        seconds.append(time.perf_counter() - start)
        if len(seconds) == 1:
            peak = (memory("VmHWM") - before) / gappy.nbytes
    common.print_row(shape, method, iterations, *seconds, 1e6 * seconds[1] / gappy.size, peak)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=common.parse_shape, help="such as 2x56x62x6297")
    parser.add_argument("--methods", nargs="+", default=["hosvd", "svd"])
    arguments = parser.parse_args()
    common.print_header("shape", "method", "iterations", "first run, s", "second run, s", "µs a value", "peak ÷ input")
    for shape in arguments.shapes or common.PAPER_SHAPES:
        for method in arguments.methods:
            process = multiprocessing.get_context("spawn").Process(target=measure, args=(shape, method))
            process.start()
            process.join()
