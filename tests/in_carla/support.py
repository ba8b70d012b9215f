import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

from carla_ast import Control, load_scenario
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.carla_bridge.simulator import CarlaSimulator
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.support.carla_python import carla_python

QUICK = {"effort": 0.2}  # for the default search
REAL_SERVER = os.environ.get("CARLA_SERVER")
only_on_the_stand_in = pytest.mark.skipif(bool(REAL_SERVER), reason="needs what only the stand-in can do")

_LOOK = """
import json, os, sys, carla
host, port = sys.argv[1].split(":")
client = carla.Client(host, int(port), 1)
client.set_timeout(60.0)
world = client.get_world()
settings = world.get_settings()
if settings.synchronous_mode:
    world.tick()
actors = [a.type_id for a in world.get_actors() if a.type_id.startswith(("vehicle", "walker", "sensor"))]
found = [actors, settings.synchronous_mode, settings.fixed_delta_seconds, settings.no_rendering_mode]
print(json.dumps(found), flush=True)
os._exit(0)
"""
_VERSION = "import importlib.metadata as m; print(m.version('carla'))"
AS_STARTED = [[], False, None, False]


def next_user_finds(address):
    """Actors, synchronous mode, fixed step and no-rendering mode, as another client sees them."""
    return json.loads(subprocess.check_output([carla_python(), "-c", _LOOK, address]))


def client_version():
    return subprocess.check_output([carla_python(), "-c", _VERSION], text=True).strip()


def stand_ins_car():
    """Its braking and its power."""
    code = "from carla_standin.bodies import Car; print(Car.BRAKING, Car.POWER)"
    return map(float, subprocess.check_output([carla_python(), "-c", code], cwd=Path(__file__).parents[1]).split())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def host_and_port(address):
    host, port = address.split(":")
    return host, int(port)


class Steady:
    def __init__(self, acceleration=0.0, steering=None):
        self.control = Control(acceleration, steering)

    def step(self, obs):
        return self.control


def pedestrian(x, y, **fields):
    return {"kind": "pedestrian", "start": {"x": x, "y": y}} | fields


def scene(*actors, speed=10.0, **fields):
    """The crosswalk's road, with the ego at x = 0, y = 3.75."""
    base = load_scenario("crosswalk").model_dump()
    return Scenario.model_validate(base | {"ego": {"start": {"x": 0, "speed": speed}}, "actors": actors} | fields)


@contextlib.contextmanager
def opened(server, scenario, sut=Steady, timeout=20.0, **sut_args):
    arguments = {"server": server, "timeout": timeout}
    world = World(CarlaSimulator.fit(scenario, sut, **arguments))
    with contextlib.closing(Setup(world, sut, sut_args, "carla", arguments).open()) as simulator:
        yield simulator


def as_written(world, count=1):
    """Trials in which everyone follows the scenario's own manoeuvre."""
    starts = world.draw_starts(np.random.default_rng(0), count)
    return Trials(Manoeuvres(), starts, np.arange(count), np.repeat(world.stage.scripts[None], count, axis=0))


def play_once(simulator):
    return play(simulator, as_written(simulator.world)).single(0)
