"""Scenes that any working planner gets through, on a scenario's own road and with its own car."""

from dataclasses import replace

import numpy as np

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.scenario.schema import Pedestrian
from carla_ast.scenario.sensors import Perception
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO

EMPTY, STANDING, CROSSING, PAVEMENT = range(4)
SCENES = {
    EMPTY: "on an empty road",
    STANDING: "with someone standing in the lane",
    CROSSING: "with someone who steps into the lane, waits and walks off",
    PAVEMENT: "with someone standing well off the road",
}
_DURATION, _EMPTY_DURATION = 25.0, 10.0  # s: time to stop, and then to creep or to wait
_OFF_CENTRE = 0.2  # m, so that steering with the wrong sign shows
_OFF_THE_ROAD = 3.0  # m behind the kerb
_THERE_AND_BACK = [(2.0, 0, 1), (7.0, 0, 0), (1.0, 0, -1.4)]  # legs: into the lane, stand there, and walk off


def easy_world(world: World) -> World:
    """With one pedestrian for its actors, and flawless perception."""
    walker = Pedestrian.model_validate({"kind": "pedestrian", "start": {"x": 0, "y": 0}})
    changes = {"actors": (walker,), "passed_by": 1.0, "perception": Perception(), "duration": _DURATION}
    return World(world.scenario.model_copy(update=changes), replace(world.road, walkable=None))


def easy_trials(world: World) -> Trials:
    """For an easy world, in the order of SCENES. On the empty road the pedestrian is out of reach."""
    s, d, kerb = world.start_low[EGO, 0], world.road.route_d, world.road.lane_edges()[0]
    speed = min(0.7 * world.road.speed_limit, world.scenario.ego.max_speed)
    ahead = s + 10 + 4 * speed
    walkers = [
        (s + 2000, kerb - 25, 0, 0),
        (ahead, d, 0, 0),
        (ahead, d - 2.5, 0, 1),
        (ahead, kerb - _OFF_THE_ROAD, 0, 0),
    ]
    starts = np.array([[(s, d + _OFF_CENTRE, speed, 0), walker] for walker in walkers], dtype=float)
    horizons = np.full(len(starts), world.horizon)
    horizons[EMPTY] = round(_EMPTY_DURATION / world.scenario.step)
    legs = np.full((len(starts), 2, len(_THERE_AND_BACK), 3), np.nan)
    legs[CROSSING, 1] = _THERE_AND_BACK
    return Trials(Manoeuvres(), starts, np.arange(len(starts)), legs, horizons)
