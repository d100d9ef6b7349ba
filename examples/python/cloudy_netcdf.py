"""Fill the clouds in a NetCDF series of sea temperature, and leave the land empty.

Writes cloudy.nc, clear.nc and clear.html in the current folder. The same from a shell:

    pyrecon repair cloudy.nc -o clear.nc --std error.nc --report clear.html --overwrite
"""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

import pyrecon


def observe(path: str, points: int, days: int) -> xr.DataArray:
    """Stands in for a satellite product: packed integers, with one fill value for cloud and land. Returns the truth."""
    rng = np.random.default_rng(0)
    shape = (days, points, 3 * points // 2)
    eddies, cloudiness = (gaussian_filter(rng.standard_normal(shape), width) for width in ((4, 4, 4), (0, 3, 3)))
    coords = {
        "time": np.datetime64("2024-06-01", "ns") + np.arange(days) * np.timedelta64(1, "D"),
        "lat": ("lat", np.linspace(40, 36, shape[1]), {"units": "degrees_north"}),
        "lon": ("lon", np.linspace(0, 6, shape[2]), {"units": "degrees_east"}),
    }
    sst = xr.DataArray(293 + eddies / eddies.std(), coords, ("time", "lat", "lon"), "sst", {"units": "K"})
    sst = sst.where(sst.lat < 38.5 + 0.5 * sst.lon + 0.3 * np.sin(3 * sst.lon))
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -32768}
    sst.where(cloudiness < np.quantile(cloudiness, 0.6)).to_netcdf(path, encoding={"sst": packing})
    return sst


def main(points: int = 48, days: int = 60) -> tuple[float, float]:
    truth = observe("cloudy.nc", points, days)

    field = pyrecon.read("cloudy.nc")
    result = pyrecon.repair(field)  # what is never measured counts as land; solid= takes a mask instead
    pyrecon.write("clear.nc", result, overwrite=True)
    pyrecon.write_report("clear.html", result, overwrite=True)
    print(result)

    error, linear = (
        float(np.sqrt(((repaired.data.sst - truth) ** 2).where(result.filled.sst).mean()))
        for repaired in (result, pyrecon.repair(field, "linear"))
    )
    print(f"RMS error under the clouds: {error:.3f} K; by linear interpolation: {linear:.3f} K")
    return error, linear


if __name__ == "__main__":
    main()
