"""The road markings that the ego disregards: the metric `rule_violations`, which has no part in any verdict."""

import numpy as np

from carla_ast.actors.geometry import extents, speed
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.scenario.world import World
from carla_ast.state import EGO, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel

RULES = ("crossed a solid line", "drove the wrong way", "stopped on a crosswalk")


def broken_rules(world: World, episodes: Episodes) -> Array:
    """bool [episodes, RULES]. The solid lines are the edges of the lanes that run the ego's way."""
    lanes = world.road.lanes
    edges = world.road.lane_edges(own_way=True)
    oncoming = np.array([(lane.d, lane.width / 2) for lane in lanes if lane.oncoming]).reshape(-1, 2)
    broken = np.zeros((episodes.size, len(RULES)), dtype=bool)
    _check(world.stage, episodes, min(edges), max(edges), oncoming, world.road.crosswalk_spans, broken)
    return broken


@kernel
def _check(
    stage: Stage, episodes: Episodes, near: float, far: float, oncoming: Array, crosswalks: Array, broken: Array
) -> None:
    for row in range(len(broken)):
        for frame in range(episodes.steps[row] + 1):
            ego = episodes.states[row, frame, EGO]
            along, across = extents(stage.bodies[EGO], ego[YAW])
            broken[row, 0] |= ego[D] - across < near or ego[D] + across > far
            for lane in oncoming:
                broken[row, 1] |= abs(ego[D] - lane[0]) < lane[1]
            for span in crosswalks:
                broken[row, 2] |= span[0] - along < ego[S] < span[1] + along and speed(ego) < STOPPED
