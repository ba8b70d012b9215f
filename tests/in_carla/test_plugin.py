import subprocess
from pathlib import Path

from carla_ast.support.carla_python import carla_python

from .support import AS_STARTED, next_user_finds, only_on_the_stand_in

EXAMPLE = Path(__file__).parents[2] / "examples" / "carla_plugin.py"


def test_the_example_gives_a_verdict_and_tidies_up(server, searched):
    printed = subprocess.check_output([carla_python(), EXAMPLE, searched.folder, *server.split(":")], text=True)
    assert printed.split()[-1] in ("none", "avoidable", "unavoidable", "side", "stopped")
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_the_walker_plays_the_policy_as_in_the_twin(stand_in, searched):
    script = [carla_python(), Path(__file__).with_name("plugin_script.py"), searched.folder, str(stand_in.port)]
    beside_lane, ahead, walked, error = map(float, subprocess.check_output(script).split())
    assert 2.25 <= beside_lane <= 3.25  # to the right, as in the scenario, though this lane runs the other way
    assert 59 < ahead < 61
    assert walked > 1
    assert error < 0.2
