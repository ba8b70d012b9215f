import os
import signal
import subprocess
from pathlib import Path

import pytest

from carla_ast.support.carla_python import carla_python

from .support import AS_STARTED, client_version, free_port, next_user_finds

TESTS = Path(__file__).parents[1]
# Stands where CarlaUE4.sh or docker would, and notes how it was called.
SLOW_SERVER = f"""#!/usr/bin/env bash
[[ $1 == image ]] && exit
echo $$ "$@" > "$(dirname "$0")/called"
[[ $* =~ -carla-rpc-port=([0-9]+) ]] && sleep 0.5 && cd "{TESTS}"
exec "{carla_python()}" -m carla_standin --keep-running --port "${{BASH_REMATCH[1]}}"
"""


def launch(folder, port, *options):
    paths = {"CARLA_ROOT": str(folder), "PATH": f"{folder}:{os.environ['PATH']}", "TMPDIR": str(folder)}
    command = [TESTS.parent / "launch" / "carla", "--port", str(port), *options]
    return subprocess.run(
        command, env=os.environ | paths | {"CARLA_PYTHON": carla_python()}, capture_output=True, text=True
    )


@pytest.mark.parametrize(("program", "options"), [("CarlaUE4.sh", []), ("docker", ["--docker"])])
def test_it_returns_once_the_server_answers(tmp_path, program, options):
    (tmp_path / program).write_text(SLOW_SERVER)
    (tmp_path / program).chmod(0o755)
    port = free_port()
    result = launch(tmp_path, port, *options, "--", "-quality-level=Low")
    pid, *arguments = (tmp_path / "called").read_text().split()
    try:
        assert f"ready at 127.0.0.1:{port}" in result.stdout
        assert next_user_finds(f"127.0.0.1:{port}") == AS_STARTED
        assert {"-RenderOffScreen", "-quality-level=Low"} <= set(arguments)
        assert (f"carlasim/carla:{client_version()}" in arguments) == (program == "docker")
        assert "in use" in launch(tmp_path, port, *options).stderr
    finally:
        os.kill(int(pid), signal.SIGKILL)


def test_a_server_that_ends_shows_its_log(tmp_path):
    assert "set CARLA_ROOT" in launch(tmp_path, free_port()).stderr
    (tmp_path / "CarlaUE4.sh").write_text("echo no Vulkan device")
    result = launch(tmp_path, free_port())
    assert (result.returncode, "no Vulkan device" in result.stderr) == (3, True)
