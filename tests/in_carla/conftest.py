import os
import shutil

import pytest
from carla_standin import StandIn

import carla_ast

from .support import QUICK, REAL_SERVER, host_and_port


@pytest.fixture(scope="session")
def server():
    if REAL_SERVER:
        assert "PYTEST_XDIST_WORKER" not in os.environ, "Tests take turns on a real server: add -n 0."
        yield REAL_SERVER
    else:
        with StandIn() as stand_in:
            yield stand_in.address


@pytest.fixture
def stand_in():
    """One that the test may break."""
    with StandIn() as own:
        yield own


@pytest.fixture(scope="session")
def calibrated(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("calibrated") / "crosswalk.yaml"
    carla_ast.calibrate("crosswalk", *host_and_port(server), out=path, quiet=True)
    return path


@pytest.fixture(scope="session")
def searched(calibrated, tmp_path_factory):
    run = carla_ast.run(
        calibrated, "late", steps=5000, seed=1, method_args=QUICK, out=tmp_path_factory.mktemp("run"), quiet=True
    )
    assert run.summary.findings
    assert run.policy
    return run


@pytest.fixture
def folder(searched, tmp_path):
    """A copy of a run with findings and a policy."""
    return shutil.copytree(searched.folder, tmp_path / "run")
