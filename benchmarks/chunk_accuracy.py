"""The error of a repair in chunks over that in memory, on real series. FOLDER is that of `repair_accuracy`.

python -m benchmarks.chunk_accuracy FOLDER [--gaps random blobs] [--method auto] [--share 0.4]
"""

import argparse
import math
import warnings

import numpy as np
import xarray as xr

import pyrecon
from benchmarks.common import load_cases, print_header, print_row
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.planning import Planner


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--gaps", nargs="+", default=["random", "blobs"])
    parser.add_argument("--method", default="auto")
    parser.add_argument("--share", type=float, default=0.4, help="of the series, the most that a chunk holds")
    options = parser.parse_args()
    cases, _ = load_cases(options.folder)
    warnings.filterwarnings("ignore", "chunks of only")
    print_header("series", "chunk", *options.gaps)
    for name in cases.SERIES:
        truth, ratios = cases.load(name), []
        dims = [*"xyz"[: truth.ndim - 2], "time"]
        for kind in options.gaps:
            lost = cases.gaps(truth, kind)
            gappy = xr.DataArray(np.where(lost, np.nan, truth), dims=["component", *dims]).to_dataset(name="field")
            settings = {"method": options.method, "solid": cases.solid(truth)}
            planner = Planner(Outline(pyrecon.repair, gappy, settings))
            tiling = next(t for t in planner.tilings() if math.prod(t.widths) <= options.share * truth[0].size)
            chunked = pyrecon.in_chunks(pyrecon.repair, gappy, memory=planner.memory_needed(tiling), **settings)
            fills = chunked.data.field.values, pyrecon.repair(gappy, **settings).data.field.values
            ratios.append(f"{np.divide(*(cases.error(truth, fill, lost) for fill in fills)):.2f}")
        print_row(name, chunked.run.tiling.widths, *ratios)


if __name__ == "__main__":
    main()
