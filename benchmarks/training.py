"""Training and applying learned models: python -m benchmarks.training [METHOD 2x57x61x500:4 ...]

A case is a fine shape and a factor.
"""

import resource
import sys
import time
from functools import partial

import pyrecon
from benchmarks.common import best_time, parse_shape, print_header, print_row, waves

CASES = ["2x57x61x500:4", "2x301x111x500:2", "3x97x41x65x60:4"]


def main(method: str, cases: list[str]) -> None:
    print_header("fine shape", "factor", "training, s", "peak memory, GB", "applying, ns a value")
    for case in cases:
        shape, factor = parse_shape(case.split(":")[0]), int(case.split(":")[1])
        fine, start = waves(shape), time.perf_counter()
        model = pyrecon.train(fine, factor, method, progress=False)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        coarse, held_out = model.test_pair()
        print_row(shape, factor, seconds, peak, 1e9 * best_time(partial(model.upscale, coarse)) / held_out.size)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "auto", sys.argv[2:] or CASES)
