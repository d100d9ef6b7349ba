"""The code that runs on a GPU, run on the CPU."""

import jax
import numpy as np
import pytest
from flows import damaged, low_rank, turbulence

import pyrecon
from pyrecon.decompositions.precision import full_precision
from pyrecon.kernels.device_update import DeviceUpdate
from pyrecon.kernels.lanes import padded
from pyrecon.kernels.masked_update import MaskedUpdate
from pyrecon.kernels.masks import survey
from pyrecon.methods import gappy_loop


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("overwrite", [False, True])
def test_the_two_forms_of_the_masked_update_agree(dtype, overwrite):
    rng = np.random.default_rng(0)
    values, spatial = rng.standard_normal((53, 37), dtype), rng.standard_normal((53, 3), dtype)
    temporal, probe = np.zeros((3, padded(37)), dtype), np.zeros((padded(37), 16), dtype)
    temporal[:, :37], probe[:37] = rng.standard_normal((3, 37)), rng.standard_normal((37, 16))
    bits = survey(np.where(rng.random(values.shape) < 0.4, np.nan, values)[None]).missing_bits[0]
    counted, outcomes = rng.random(53) < 0.8, []
    for form in (MaskedUpdate, DeviceUpdate):
        with full_precision():
            update = form(matrix := values.copy(), bits, counted, 2.0)
            outcomes.append([*map(np.array, update(spatial, temporal, probe, 1.5, overwrite)), matrix])
            update.write_back()
    for in_cpp, in_jax in zip(*outcomes, strict=True):
        np.testing.assert_allclose(in_jax, in_cpp, rtol=0, atol=20 * np.finfo(dtype).eps * np.abs(in_cpp).max())


@pytest.mark.parametrize(("method", "rank"), [("hosvd", 4), ("svd", None)])
def test_the_loop_gives_the_same_with_its_data_on_a_device(method, rank, monkeypatch):
    gappy = damaged(turbulence() if rank else low_rank())
    gappy[..., 7] = np.nan
    on_host = pyrecon.repair(gappy, method, rank=rank, device="cpu")
    monkeypatch.setattr(gappy_loop, "on_accelerator", lambda: True)
    monkeypatch.delattr(gappy_loop, "MaskedUpdate")
    on_device = pyrecon.repair(gappy, method, rank=rank)
    assert on_device.rank == on_host.rank
    np.testing.assert_allclose(on_device.data, on_host.data, atol=2e-4)


def test_devices_that_are_not_there_are_refused():
    refused = {"tpu": "unknown device", "cpu:9": "numbered from 0"}
    if jax.default_backend() == "cpu":
        refused["gpu"] = "pip install"
    for device, cause in refused.items():
        with pytest.raises(pyrecon.InputError, match=cause):
            pyrecon.repair(np.ones((4, 5)), device=device)
