"""Train on one short fine simulation, and upscale the coarse output of a later one.

Writes fine.nc, coarse.nc, jet.model and upscaled.nc in the current folder. The same from a shell:

    pyrecon train fine.nc --factor 4 -o jet.model --overwrite
    pyrecon upscale coarse.nc --model jet.model -o upscaled.nc --overwrite
"""

import numpy as np
import xarray as xr

import pyrecon


def simulate(points: int, times: np.ndarray) -> xr.Dataset:
    """Stands in for a solver: a meandering jet, from its stream function."""
    x, y = np.linspace(0, 12, 2 * points - 1), np.linspace(-3, 3, points)
    t, across, along = np.ix_(times, y, x)
    centre = 0.6 * np.sin(along - 0.7 * t) + 0.25 * np.sin(2.3 * along - 1.9 * t)
    stream = np.tanh((across - centre) / 0.6)
    velocity = {"u": np.gradient(stream, y, axis=1), "v": -np.gradient(stream, x, axis=2)}
    fields = {name: (("time", "y", "x"), part.astype(np.float32), {"units": "m/s"}) for name, part in velocity.items()}
    return xr.Dataset(fields, {"time": times, "y": y, "x": x})


def main(points: int = 33, snapshots: int = 200) -> tuple[float, float]:
    times = 0.3 * np.arange(2 * snapshots)
    simulate(points, times[:snapshots]).to_netcdf("fine.nc")
    truth = simulate(points, times[snapshots:])
    truth.thin(x=4, y=4).to_netcdf("coarse.nc")

    model = pyrecon.train(pyrecon.read("fine.nc"), factor=4)
    model.save("jet.model", overwrite=True)
    print(model)

    coarse = pyrecon.read("coarse.nc")
    result = pyrecon.load_model("jet.model").upscale(coarse)
    pyrecon.write("upscaled.nc", result, overwrite=True)
    print(result)

    error = pyrecon.rrmse(truth, result.data)
    cubic = pyrecon.rrmse(truth, pyrecon.upscale(coarse, 4, "cubic").data)
    print(f"Error on the later run: {error:.2%}; by cubic splines: {cubic:.2%}")
    return error, cubic


if __name__ == "__main__":
    main()
