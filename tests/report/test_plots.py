import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import pyrecon
from pyrecon.report import curves, maps, spectra


def test_a_map_shows_the_worst_plane_to_scale(volume, ax):
    result, truth = volume
    assert maps.error_map(pyrecon.analyse(result, truth), "v", ax=ax) is ax
    field, body = ax.collections
    expected = abs(truth - result.data).v[7, 2].values
    assert_allclose(field.get_array().filled(np.nan), expected)
    assert (~body.get_array().mask == np.isnan(expected)).all()
    assert "z plane 2, snapshot 7" in ax.get_title()
    assert (ax.get_aspect(), ax.get_xlim(), ax.get_ylim()) == (1, (-0.25, 7.75), (-1, 17))
    assert field.colorbar.ax.get_ylabel() == "error in v [m/s]"


def test_error_densities_integrate_to_one_and_reach_the_largest_error(volume, ax):
    u, v = (patch.get_data() for patch in curves.error_density(pyrecon.analyse(*volume), ax).patches)
    assert [density.values @ np.diff(density.edges) for density in (u, v)] == pytest.approx([1, 1])
    assert v.values[-1] > 0 == v.values[0]


def test_singular_values_are_those_of_the_fluid(volume, ax):
    matrix = volume[1].to_dataarray().transpose(..., "time").values.reshape(-1, 10)
    expected = np.linalg.svd(matrix[np.isfinite(matrix[:, 0])], compute_uv=False)
    assert_allclose(spectra.singular_values(pyrecon.analyse(*volume), ax).lines[1].get_ydata(), expected / expected[0])


@pytest.mark.parametrize("step", [1, 3])
def test_the_periodogram_is_scipys_on_a_grid_or_a_lattice(step):
    lines = np.random.default_rng(0).normal(size=(5, 31))
    spread = np.full((6, 30 * step + 1), np.nan)
    spread[:5, ::step] = lines
    frequencies, energy = signal.periodogram(lines, 1 / step, np.hanning(33)[1:-1])
    assert_allclose(spectra.periodogram(spread), (frequencies[1:], energy.mean(axis=0)[1:]))
