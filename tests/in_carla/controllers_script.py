"""Steps the exported controllers as ScenarioRunner does, and prints the walker's y and vy and the ego's gear."""

import json
import os
import sys
from types import SimpleNamespace

import carla

world = carla.Client("127.0.0.1", int(sys.argv[1]), 1).get_world()
world.apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=0.05))


class BasicControl:
    def __init__(self, actor):
        self._actor = actor


# All that the controllers use of ScenarioRunner.
runner = SimpleNamespace(
    BasicControl=BasicControl,
    CarlaDataProvider=SimpleNamespace(get_world=lambda: world),
    GameTime=SimpleNamespace(get_time=lambda: world.get_snapshot().timestamp.elapsed_seconds),
)
for name in ("actorcontrols.basic_control", "carla_data_provider", "timer"):
    sys.modules[f"srunner.scenariomanager.{name}"] = runner

from carla_ast.exporting.controllers import flying_start_control, timed_path_control  # noqa: E402


def at(x, y, z):
    return carla.Transform(carla.Location(x, y, z))


library = world.get_blueprint_library()
walker = world.spawn_actor(library.find("walker.pedestrian.0001"), at(100, 0, 1.3))
ego = world.spawn_actor(library.find("vehicle.lincoln.mkz_2020"), at(10, 1.75, 0.1))
world.tick()
path = timed_path_control.TimedPathControl(walker, {"times": "0 0.5 2"})
path._waypoints = [at(100, 0, 0), at(100, 0, 0), at(100, 4.5, 0)]
start = flying_start_control.FlyingStartControl(ego, {"speed": "14"})
for _ in range(20):
    path.run_step()
    start.run_step()
    world.tick()
print(json.dumps([walker.get_location().y, walker.get_velocity().y, ego.get_control().gear]), flush=True)
os._exit(0)
