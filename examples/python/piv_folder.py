"""Repair a folder of PIV exports that has flagged vectors, and spurious ones that nobody flagged.

Writes piv/ and piv.nc in the current folder. The same from a shell:

    pyrecon repair piv/ --outliers -o piv.nc --report piv.html --overwrite
"""

from pathlib import Path

import numpy as np

import pyrecon


def record(folder: Path, points: int, snapshots: int) -> np.ndarray:
    """Stands in for the experiment: one OpenPIV file a snapshot. Returns the true (component, x, y, time)."""
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(np.arange(3 * points // 2) * 16.0, np.arange(points) * 16.0, indexing="ij")
    truth = np.zeros((2, *x.shape, snapshots))
    for kx, ky, phase in rng.uniform([0, -0.04, 0], [0.04, 0.04, 2 * np.pi], (20, 3)):
        eddy = np.sin((kx * x + ky * y + phase)[..., None] - 12 * kx * np.arange(snapshots))
        truth += 0.3 * np.multiply.outer([ky, -kx], eddy) / np.hypot(kx, ky)
    truth[0] += 5

    folder.mkdir(exist_ok=True)
    for frame in range(snapshots):
        vectors = truth[..., frame] + rng.normal(0, 0.03, (2, *x.shape))
        luck = rng.random(x.shape)
        bad, flagged = luck < 0.11, luck < 0.1
        vectors[:, bad] = rng.uniform(-8, 8, (2, bad.sum()))
        table = np.stack([x, y, *vectors, flagged, np.zeros_like(x)], axis=-1).reshape(-1, 6)
        np.savetxt(folder / f"frame_{frame}.txt", table, "%.4f", "\t", header="x\ty\tu\tv\tflags\tmask")
    return truth


def main(points: int = 32, snapshots: int = 100) -> tuple[float, float]:
    truth = record(Path("piv"), points, snapshots)

    field = pyrecon.read("piv")  # flagged vectors become NaN
    result = pyrecon.repair(field, outliers=True)
    pyrecon.write("piv.nc", result, overwrite=True)
    print(result)

    error = pyrecon.rrmse(truth, result.data)
    linear = pyrecon.rrmse(truth, pyrecon.repair(field, "linear").data)
    print(f"Error against the true flow: {error:.2%}; with only the flagged vectors interpolated: {linear:.2%}")
    return error, linear


if __name__ == "__main__":
    main()
