"""Scenes that any working planner gets through, on a scenario's own road and with its own car."""

from dataclasses import replace

import numpy as np

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.episodes import Episodes
from carla_ast.scenario.schema import Pedestrian
from carla_ast.scenario.sensors import Perception
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, Array, D, S

EMPTY, STANDING, CROSSING = range(3)
_LEAST_PACE = 0.25  # of the speed limit: any slower on an empty road is not driving
_OFF_CENTRE = 0.2  # m, so that steering with the wrong sign shows


def easy_world(world: World) -> World:
    """With one pedestrian for its actors, flawless perception, and episodes that last their full time."""
    walker = Pedestrian.model_validate({"kind": "pedestrian", "start": {"x": 0, "y": 0}})
    changes = {"actors": (walker,), "passed_by": None, "perception": Perception()}
    return World(world.scenario.model_copy(update=changes), replace(world.road, walkable=None))


def easy_trials(world: World) -> Trials:
    """For an easy world: nobody near, someone standing in the lane, and someone who crosses well ahead."""
    s, d = world.start_low[EGO, 0], world.road.route_d
    speed = min(0.7 * world.road.speed_limit, world.scenario.ego.max_speed)
    ahead = s + 10 + 4 * speed
    walkers = {EMPTY: (s - 100, d - 25, 0, 0), STANDING: (ahead, d, 0, 0), CROSSING: (ahead, d - 2.5, 0, 1)}
    starts = np.array([[(s, d + _OFF_CENTRE, speed, 0), walker] for walker in walkers.values()], dtype=float)
    return Trials(Manoeuvres(), starts, np.arange(len(starts)), np.full((len(starts), 2, 1, 3), np.nan))


def mean_pace(episodes: Episodes, row: int) -> float:
    """The ego's, along its route, in m/s."""
    frames = episodes.frames(row)
    return float(frames[-1, EGO, S] - frames[0, EGO, S]) / max(float(episodes.times[row, len(frames) - 1]), 1e-9)


def offsets_on_route(world: World, episodes: Episodes, row: int) -> Array:
    """The ego's y in each frame, until its route runs out."""
    road, ego = world.road, episodes.frames(row)[:, EGO]
    last_s = road.first_s + np.linalg.norm(np.diff(road.route, axis=0), axis=1).sum()
    return ego[ego[:, S] <= max(last_s, ego[0, S]), D]


def keeps_to_road(world: World, offsets: Array) -> bool:
    """Whether the ego's centre stays in the lanes that run its way."""
    edges = world.road.lane_edges(own_way=True)
    return bool(min(edges) <= offsets.min() and offsets.max() <= max(edges))


def is_driving(world: World, pace: float) -> bool:
    return pace >= _LEAST_PACE * min(world.road.speed_limit, world.scenario.ego.max_speed)
