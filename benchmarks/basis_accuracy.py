"""Errors of a basis on real series: fitted on the first 80%, applied to the rest. Takes the folder of the series."""

import sys
from pathlib import Path

import numpy as np

import pyrecon
from benchmarks.common import load_cases, print_header, print_row

SERIES = ("jet_piv", "groyne_piv", "cylinder_wake", "ocean_currents", "air_temperature", "fingers_3d")

cases, _ = load_cases(sys.argv[1])
print_header("series", "gaps", "basis", "without kriging", "linear", "within 1.96 std")
for name in SERIES:
    truth = np.load(Path(sys.argv[1], "data", f"{name}.npy"))
    split = truth.shape[-1] * 4 // 5
    bases = [pyrecon.fit_basis(truth[..., :split], krige_residual=krige) for krige in (True, False)]
    for kind in "random", "blobs":
        gaps = cases.gaps(truth, kind) & (np.arange(truth.shape[-1]) >= split)
        gappy = np.where(gaps, np.nan, truth)
        results = [*(basis.repair(gappy) for basis in bases), pyrecon.repair(gappy, "linear")]
        covered = np.mean((np.abs(results[0].data - truth) < 1.96 * results[0].std)[gaps])
        print_row(name, kind, *(float(cases.error(truth, result.data, gaps)) for result in results), f"{covered:.0%}")
