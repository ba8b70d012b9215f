"""Prints where the plug-in put its walker, how far that walked, and how far it strayed from the twin's."""

import math
import os
import sys

import carla
from support import Steady

from carla_ast import CarlaAdversary, load_run
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.state import D, S

run = load_run(sys.argv[1])
world = carla.Client("127.0.0.1", int(sys.argv[2]), 1).get_world()
world.apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=0.025))
westward = carla.Transform(carla.Location(400, -1.75, 0.1), carla.Rotation(yaw=180))
ego = world.spawn_actor(world.get_blueprint_library().find("vehicle.lincoln.mkz_2020"), westward)
ego.enable_constant_velocity(carla.Vector3D(9, 0, 0))
world.tick()
with CarlaAdversary(world, ego, run, ahead=60) as adversary:
    world.tick()
    spawned = world.get_actors().filter("walker.*")[0].get_location()
    while not adversary.done:
        adversary.tick()
        world.tick()
episode = adversary.episode
in_carla, starts = episode.frames(0), episode.starts.copy()
starts[0, 0] = in_carla[0, 0, S], in_carla[0, 0, D], 9, 0
twin = Setup(run.world, Steady).open()
in_twin = play(twin, run.policy.trials(twin.world, starts, episode.seeds)).frames(0)
shared = min(len(in_carla), len(in_twin)) - 1
error = max(math.dist(a[1, [S, D]], b[1, [S, D]]) for a, b in zip(in_carla[:shared], in_twin[:shared], strict=True))
print(-1.75 - spawned.y, 400 - spawned.x, math.dist(in_carla[0, 1, :2], in_carla[-1, 1, :2]), error, flush=True)
os._exit(0)
