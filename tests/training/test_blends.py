import numpy as np
from upscaling_flows import eddies, every

from pyrecon.learning.design import Targets
from pyrecon.learning.examples import Examples
from pyrecon.learning.fitting import fit_blends
from pyrecon.learning.recipes import Blend, Recipe
from pyrecon.upscaling.lattice import Lattice


def test_a_blend_corrects_by_the_mean_of_its_members():
    fine = eddies((25, 21), 30, drift=0.9, size=3)
    coarse = every(fine, 2).copy()
    examples = Examples(coarse, fine, Lattice(coarse.shape[1:], fine.shape[1:], (False,) * 3), keeps_coarse=True)
    wide = Recipe({0: 2.6}, ((-1, 0.1), (4, 30)))
    lagged = Recipe({-1: 0.9, 0: 1.6, 1: 0.9}, ((0, 60), (2, 30)))
    blends = [Blend(members, per_point=True) for members in ((wide,), (lagged,), (wide, lagged))]
    added = np.zeros((3, *fine.shape))
    for correction, into in zip(fit_blends(blends, Targets(examples, examples.shortfall(), 0)), added, strict=True):
        correction.on((13, 11), (25, 21), (False, False), cells=False).add(coarse, into, 1, 29)
    assert np.std(added[0] - added[1]) > 1e-3
    np.testing.assert_allclose(added[2], added[:2].mean(axis=0), atol=1e-5)
