import json
import subprocess
from pathlib import Path

import pytest

from carla_ast.support.carla_python import carla_python


def test_the_walker_reports_the_speed_of_its_path_and_the_ego_starts_in_a_fitting_gear(stand_in):
    script = [carla_python(), Path(__file__).with_name("controllers_script.py"), str(stand_in.port)]
    y, vy, gear = json.loads(subprocess.check_output(script))
    assert (y, vy) == pytest.approx((1.5, 3.0), abs=0.02)  # half a second into a dash at 3 m/s
    assert gear == 2  # at 14 m/s the first would turn the engine at 4,900 rpm, and it changes up at 3,900
