"""Installing where CARLA's client cannot be had."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from carla_ast.carla_bridge.remote import RemoteError, RemoteObject
from carla_ast.support.carla_python import how_to_get_client

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("platform", "system", "machine", "has_wheel"),
    [
        ("linux", "Linux", "x86_64", True),
        ("win32", "Windows", "AMD64", True),
        ("linux", "Linux", "aarch64", False),
        ("win32", "Windows", "ARM64", False),
        ("darwin", "Darwin", "arm64", False),
        ("darwin", "Darwin", "x86_64", False),
    ],
)
def test_the_client_is_required_and_advised_only_where_it_has_a_wheel(
    platform, system, machine, has_wheel, monkeypatch
):
    monkeypatch.setitem(sys.modules, "setuptools", SimpleNamespace(setup=dict, find_packages=lambda include: []))
    requirements = map(Requirement, runpy.run_path(str(ROOT / "setup.py"))["REQUIREMENTS"])
    marker = next(one.marker for one in requirements if one.name == "carla")
    where = {"sys_platform": platform, "platform_machine": machine}
    assert [marker.evaluate(where | {"python_version": python}) for python in ("3.12", "3.13")] == [has_wheel, False]
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert ("pip install" in how_to_get_client()) == has_wheel


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def launch(tmp_path):
    """Runs a launch script in a checkout whose pip only takes notes, and cannot install the client."""
    shutil.copytree(ROOT / "launch", tmp_path / "launch")
    (tmp_path / "tests/with_client").mkdir(parents=True)
    for name in ("setup.py", "constraints.txt", "tests/with_client/requirements.txt", "calls"):
        (tmp_path / name).touch()
    script(tmp_path / ".venv/bin/python", 'echo "$*" >>calls; case "$*" in *carla-client*|*carla_python*) exit 1; esac')
    script(tmp_path / ".venv/bin/carla-ast", 'echo "carla-ast $*" >>calls')
    script(tmp_path / "bin/python3.12", 'echo "$0"; [ "$1" = -c ] || mkdir .venv/carla')

    def run(name, machine):
        script(tmp_path / "bin/uname", f"echo {machine}")
        path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
        status = subprocess.run([tmp_path / "launch" / name], env=os.environ | {"PATH": path}).returncode
        return status, (tmp_path / "calls").read_text()

    return run


@pytest.mark.parametrize(("machine", "attempts"), [("Darwin arm64", 0), ("Linux x86_64", 1)])
def test_the_demo_runs_without_the_client_and_installs_once(launch, machine, attempts, tmp_path):
    launch("demo", machine)
    status, calls = launch("demo", machine)
    assert (status, calls.count("--editable"), calls.count("carla-ast export")) == (0, 1, 2)
    assert calls.count("carla-client.txt") == attempts
    assert not (tmp_path / ".venv/carla").exists()


def test_tests_are_skipped_where_there_is_no_client_but_not_where_it_failed_to_install(launch):
    status, calls = launch("test", "Linux x86_64")
    assert (status, "pytest" in calls) == (2, False)
    status, calls = launch("test", "Linux aarch64")
    assert (status, "-p without_client" in calls) == (0, True)


def test_only_what_fails_for_want_of_the_client_is_skipped(tmp_path):
    needs = "from carla_ast.support import carla_python as module\nmodule.find_spec = lambda _: None\n"
    needs += "module.sys.prefix = 'nowhere'\n"
    (tmp_path / "test_a.py").write_text(f"{needs}module.carla_python()")
    (tmp_path / "test_b.py").write_text(f"{needs}def test_map(): module.carla_python()\ndef test_other(): assert 0")
    variables = {"PYTHONPATH": str(ROOT / "tests"), "CARLA_PYTHON": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "without_client"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert "1 failed, 2 skipped" in done.stdout


def test_an_agents_traceback_suggests_a_near_name_and_survives_one_that_is_not_text(tmp_path):
    (tmp_path / "agent.py").write_text(
        "class Agent:\n    speed = 1\n    def get(self, name): getattr(self, name)\n    def close(self): pass"
    )
    agent = RemoteObject(str(tmp_path / "agent.py"), "Agent", sys.executable)
    try:
        for name, told in [("sped", "Did you mean: 'speed'"), ("sp\udcffed", "AttributeError")]:
            with pytest.raises(RemoteError) as raised:
                agent.call("get", name, timeout=60)
            assert told in raised.value.trace
    finally:
        agent.close(60)
