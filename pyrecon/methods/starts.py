"""The values that the gappy loop starts from."""

import numpy as np

from pyrecon.kernels.filling import fill_with_field
from pyrecon.methods.interpolation import extend_field, interpolate
from pyrecon.methods.problem import Problem
from pyrecon.methods.thin_plate import unbend

INTERPOLATING_STARTS = ("nearest", "linear", "cubic")


def start(problem: Problem, init: str) -> None:
    """Fill every NaN, solids included."""
    means = problem.survey.point_means
    if init in INTERPOLATING_STARTS:
        interpolate(problem.values, problem.solid, problem.grid, nearest=init == "nearest")
    if init == "zeros":
        fill_with_field(problem.values, np.zeros_like(means))
    elif init == "mean" or problem.solid.any():
        fill_with_field(problem.values, extend_field(means, problem.grid, nearest=True))
    if init == "cubic":
        unbend(problem)
