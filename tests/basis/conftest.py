import pytest
from basis_flows import low_rank_flow

import pyrecon


@pytest.fixture(scope="session")
def flow():
    return low_rank_flow(times=120)


@pytest.fixture(scope="session")
def basis(flow):
    return pyrecon.fit_basis(flow[0][..., :80])
