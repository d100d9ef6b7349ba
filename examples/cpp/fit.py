"""Fits a basis on the gappy snapshots that `solver record` wrote."""

import numpy as np

import pyrecon

training = np.fromfile("training.bin").reshape(-1, 2, 48, 32)
basis = pyrecon.fit_basis(training, axes="tcxy")
basis.save("flow.basis", overwrite=True)
print(basis)
