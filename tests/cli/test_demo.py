from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.image import imread

from pyrecon.demo.lattice_boltzmann import Flow


def test_a_shear_wave_decays_at_the_viscous_rate():
    y, viscosity, steps = np.arange(65.0)[:, None] * np.ones(200), 0.1, 100
    wavenumber = 2 * np.pi / 32
    flow = Flow(np.stack([0.01 * np.sin(wavenumber * y), 0 * y]), np.zeros(y.shape, bool), viscosity)
    flow.advance(steps)
    expected = 0.01 * np.sin(wavenumber * y[:, 100]) * np.exp(-viscosity * wavenumber**2 * steps)
    inside = slice(16, -16)  # the edges stand for a far field, and are no exact walls
    np.testing.assert_allclose(flow.velocity()[0, inside, 100], expected[inside], atol=1e-4)


def test_the_wake_sheds_and_is_repaired(run):
    Path("pyrecon-demo.png").write_text("mine")
    summary = run("demo --save-truth truth.nc --json")
    assert abs(summary["filled_share"] - 0.4) < 0.01
    assert summary["rrmse"] < 0.005
    assert Path("pyrecon-demo.png").read_text() == "mine"
    assert imread("pyrecon-demo-2.png").std() > 0.1

    probe = xr.load_dataset("truth.nc").v.sel(x=3, y=0)
    spectrum = np.abs(np.fft.rfft(probe.values, 4096))
    strouhal = np.fft.rfftfreq(4096, float(probe.time[1]))[spectrum.argmax()]
    # About 0.17 in open water; walls 4 diameters away raise it.
    assert 0.16 < strouhal < 0.21
    assert probe.std() > 0.2
