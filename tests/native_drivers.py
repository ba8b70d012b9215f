"""Failures played again wholly inside SUMO or highway-env, to rule out our adapters as their cause.

The outside simulator moves its own car and finds its own collisions; only the pedestrian's path comes from the run.
For a run of `sumo` or `highway_env` on `crosswalk`:  python tests/native_drivers.py DIR
"""

import sys

import numpy as np

import carla_ast
from carla_ast.state import EGO, VD, VS, D, S
from carla_ast.sut.contract import ActorState
from carla_ast.sut.views import Views

RUN_ON = 3  # steps past the stored contact, for which the pedestrian keeps its velocity


def walked(world, record):
    """s, d, vs, vd of the pedestrian at each whole step, with d from the route."""
    frames, times, step = record.frames(0), record.times[0], world.scenario.step
    path = frames[:, 1][:, [S, D, VS, VD]] - [0, world.road.route_d, 0, 0]
    beyond = np.arange(len(path) - 1, len(path) + RUN_ON) * step - times[len(path) - 1]
    return np.vstack([path[:-1], path[-1] + beyond[:, None] * [*path[-1, 2:], 0, 0]])


def in_sumo(world, record):
    """The car's s and d at each step, and whether SUMO saw a collision."""
    from carla_ast.sut_adapters import sumo

    libsumo, ego, start = sumo.libsumo, world.scenario.ego, record.frames(0)[0, EGO]
    sumo.start_sumo(world.road.own_lane.width, world.road.speed_limit, ego.length, ego.width, world.scenario.step)
    size = 2 * world.scenario.actors[0].radius
    people = [ActorState(1, "pedestrian", size, size, 0, 0, 0, 0, 0, *state) for state in walked(world, record)]
    sumo.add_person(people[0])
    libsumo.simulationStep()
    sumo.move_person(people[0])
    libsumo.simulationStep()
    sumo.add_car("ego", start[S], ego.length, start[VS])
    places, hit = [(start[S], 0.0)], False
    for person in people[1:]:
        sumo.move_person(person)
        libsumo.simulationStep()
        places.append((libsumo.vehicle.getLanePosition("ego") - sumo.ORIGIN - ego.length / 2, 0.0))
        hit |= bool(libsumo.simulation.getCollisions())
    sumo.start_sumo(1.0, 1.0, 1.0, 1.0, 1.0)  # the adapter starts its own anew
    return np.array(places), hit


def in_highway_env(world, record):
    """With none of our adapter's code, and highway-env's own physics."""
    from highway_env.road.lane import StraightLane
    from highway_env.road.road import Road, RoadNetwork
    from highway_env.vehicle.behavior import IDMVehicle
    from highway_env.vehicle.objects import Obstacle

    scene, start, network = Views(world).scene(0), record.frames(0)[0, EGO], RoadNetwork()
    for lane in scene.lanes:
        if not lane.oncoming:
            network.add_lane("a", "b", StraightLane((-1e3, lane.d), (1e3, lane.d), lane.width))
    road = Road(network)
    car = IDMVehicle(road, np.array([start[S], 0.0]), speed=start[VS], target_speed=scene.speed_limit)
    car.LENGTH, car.WIDTH = scene.ego_length, scene.ego_width
    walker = Obstacle(road, (0, 0))
    walker.LENGTH = walker.WIDTH = 2 * world.scenario.actors[0].radius
    road.vehicles, road.objects, places = [car], [walker], []
    for s, d, vs, vd in walked(world, record):
        places.append(car.position.copy())
        walker.position, walker.heading, walker.speed = np.array([s, d]), np.arctan2(vd, vs), np.hypot(vs, vd)
        road.act()
        road.step(scene.time_step)
    return np.array(places), car.crashed


def confirm(run):
    """For each failure: the farthest that the outside car strays from ours before contact, and whether it collides."""
    native = {"sumo": in_sumo, "highway_env": in_highway_env}[run.summary.settings.sut]
    strays, hits = [], []
    for entry in run.collisions:
        ours = entry.record.frames(0)[:-1, EGO][:, [S, D]] - [0, run.world.road.route_d]
        theirs, hit = native(run.world, entry.record)
        strays.append(np.linalg.norm(theirs[: len(ours)] - ours, axis=1).max())
        hits.append(hit)
    return np.array(strays), np.array(hits)


if __name__ == "__main__":
    strays, hits = confirm(carla_ast.load_run(sys.argv[1]))
    print(f"{hits.sum()} of {len(hits)} failures are collisions there too.")
    print(f"Its car strays from ours by {np.median(strays):.3g} m (median), at most {strays.max():.3g} m.")
