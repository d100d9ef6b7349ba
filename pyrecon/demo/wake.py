"""Vortex shedding behind a cylinder."""

import numpy as np
import xarray as xr

from pyrecon.demo.lattice_boltzmann import Flow

REYNOLDS = 120
_DIAMETER, _SPEED = 16, 0.1  # in cells, and cells a step
_UPSTREAM, _DOWNSTREAM, _HALF_HEIGHT = 4, 14, 4  # in diameters
_SETTLING_STEPS, _STEPS_A_SNAPSHOT = 7000, 37


def cylinder_wake(snapshots: int = 80) -> xr.Dataset:
    """u and v as (x, y, time) near the cylinder, in units of its diameter D and the free stream U."""
    x = np.arange(-_UPSTREAM * _DIAMETER, _DOWNSTREAM * _DIAMETER + 2) / _DIAMETER
    y = np.arange(-_HALF_HEIGHT * _DIAMETER, _HALF_HEIGHT * _DIAMETER + 1) / _DIAMETER
    # A sideways gust behind the body starts the shedding, which symmetry would otherwise delay.
    gust = 0.5 * np.exp(-((x - 1.5) ** 2) - y[:, None] ** 2)
    start = _SPEED * np.stack([np.ones_like(gust), gust])
    flow = Flow(start, np.hypot(x, y[:, None]) < 0.52, _SPEED * _DIAMETER / REYNOLDS)
    flow.advance(_SETTLING_STEPS)
    frames = []
    for _ in range(snapshots):
        flow.advance(_STEPS_A_SNAPSHOT)
        frames.append(flow.velocity() / _SPEED)
    times = np.arange(snapshots) * _STEPS_A_SNAPSHOT * _SPEED / _DIAMETER
    dims, velocity = ("x", "y", "time"), np.stack(frames).transpose(1, 3, 2, 0)
    wake = xr.Dataset(
        {name: (dims, part, {"units": "U"}) for name, part in zip("uv", velocity, strict=True)},
        {"x": ("x", x, {"units": "D"}), "y": ("y", y, {"units": "D"}), "time": ("time", times, {"units": "D/U"})},
    )
    return wake.sel(x=slice(-1.5, 9, 2), y=slice(-2.25, 2.25, 2)).copy(deep=True)
