import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import carla_ast
from carla_ast.scenario.world import World

# Test files run side by side, and a pool of threads in each would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No deadline, since an example may have to compile a kernel. For a long hunt: --hypothesis-profile thorough.
settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """The record of the user's own runs stays out of the real home. The cache of compiled kernels is shared."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def crosswalk():
    """The World of the shipped scenario."""
    return World(carla_ast.load_scenario("crosswalk"))


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """A finished Run that holds avoidable failures. It is shared: copy its folder before writing there."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "stored-run"  # one for all workers
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            carla_ast.run("crosswalk", "late", steps=10_000, seed=1, out=folder, quiet=True)
    return carla_ast.load_run(folder)


@pytest.fixture
def _little_effort(monkeypatch):
    """For a test of what is done with a default search, which takes most of its time to think."""
    from carla_ast.agents.guided.search import GuidedSearch

    prepare = GuidedSearch.prepare

    def prepare_to_hurry(method, job):
        vars(method)["effort"] = 0.1
        prepare(method, job)

    monkeypatch.setattr(GuidedSearch, "prepare", prepare_to_hurry)


@pytest.fixture
def cli(tmp_path):
    """`cli("run", "--sut", "idm", ...)` runs the command line in tmp_path, and returns the CompletedProcess."""

    def call(*arguments):
        command = [sys.executable, "-m", "carla_ast", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return call
