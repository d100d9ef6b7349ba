import numpy as np
import pytest
from flows import low_rank
from reference import truncate, unfold

import pyrecon


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("shape", "mean"), [((300, 40), 0), ((300, 40), 1e4), ((30, 200), 300)])
def test_singular_values_agree_with_lapack(dtype, shape, mean):
    rng = np.random.default_rng(0)
    matrix = (mean + rng.standard_normal(shape) * np.logspace(0, -6, shape[1])).astype(dtype)
    expected = np.linalg.svd(matrix.astype(np.float64), compute_uv=False)
    found = pyrecon.svd(matrix)
    assert found.singular_values.dtype == dtype
    np.testing.assert_allclose(found.singular_values, expected, rtol=0, atol=8 * np.finfo(dtype).eps * expected[0])
    for modes in found.factors:
        np.testing.assert_allclose(modes.T @ modes, np.eye(found.rank), atol=200 * np.finfo(dtype).eps)


def test_truncated_svd_leaves_the_discarded_singular_values():
    matrix = np.random.default_rng(0).standard_normal((300, 40))
    found = pyrecon.svd(matrix, rank=7)
    assert np.linalg.norm(matrix - found.reconstruct()) == pytest.approx(np.linalg.norm(found.spectrum[7:]))


def test_tolerance_keeps_the_modes_above_it():
    matrix = np.diag([1, 0.5, 0.011, 0.009, 1e-5])
    assert (pyrecon.svd(matrix, tol=0.01).rank, pyrecon.svd(matrix, tol=0.01, rank=2).rank) == (3, 2)


def test_hosvd_is_the_svd_of_each_unfolding():
    tensor = np.random.default_rng(0).standard_normal((3, 9, 8, 11))
    found = pyrecon.hosvd(tensor, rank=4)
    assert found.rank == (3, 4, 4, 4)
    for axis, spectrum in enumerate(found.spectrum):
        np.testing.assert_allclose(spectrum, np.linalg.svd(unfold(tensor, axis), compute_uv=False))
    np.testing.assert_allclose(found.reconstruct(), truncate(tensor, 4, range(4)), atol=1e-12)
    np.testing.assert_allclose(found.spatial_modes @ found.temporal_modes.T, found.reconstruct(), atol=1e-12)


def test_hosvd_truncates_each_axis_by_its_own_rule():
    tensor = low_rank((3, 9, 8, 11), dtype=float)
    assert pyrecon.hosvd(tensor, rank=[None, 2, None, None], tol=[None, None, 1e-8, None]).rank == (3, 2, 4, 11)


@pytest.mark.parametrize("data", [np.ones(4), np.array([[1, np.nan]]), np.ones((0, 3)), np.ones((2, 2), complex)])
def test_bad_arrays_are_refused(data):
    with pytest.raises(pyrecon.InputError):
        pyrecon.svd(data)
