"""Repairs in Python what `solver repair` measured, and fails unless the two agree."""

import numpy as np

import pyrecon

result = pyrecon.load_model("flow.basis").repair(np.fromfile("measured.bin").reshape(-1, 2, 48, 32))
repaired, std = np.fromfile("repaired.bin").reshape(-1, 2, 2, 48, 32).swapaxes(0, 1)
np.testing.assert_allclose(repaired, result.data, rtol=0, atol=1e-12, equal_nan=False)
np.testing.assert_allclose(std, result.std, rtol=1e-10, equal_nan=False)
print(f"C++ and Python agree on {len(repaired)} steps")
