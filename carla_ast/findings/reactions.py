"""How the planner answered in the frames where it was time to brake."""

import math
from typing import NamedTuple

import numpy as np

from carla_ast.compiled import kernel
from carla_ast.episodes import Episodes
from carla_ast.geometry import extents, is_visible, speed
from carla_ast.judging.careful_driver import FULL_BRAKE, STOPPED, careful_travel
from carla_ast.judging.hazard import HAZARD_MARGIN, is_hazard, relation
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, YAW, Array

CIRCUMSTANCES = ("pace", "offset", "clearance", "along", "across", "age", "gap", "ego_speed", "time", "released")
_ENOUGH = 0.7  # of the deceleration that would just stop the ego in time, or of the careful driver's
_SAMPLE_SIZE = 20_000


class DueFrames(NamedTuple):
    """A line for each frame and visible hazard that the careful driver would by now be braking for."""

    rows: Array
    actors: Array
    heeded: Array  # whether the planner asked for enough braking
    accelerations: Array  # what it asked for
    circumstances: Array  # [lines, CIRCUMSTANCES]

    def take(self, lines: Array) -> "DueFrames":
        return DueFrames(*(array[lines] for array in self))


def due_frames(world: World, episodes: Episodes) -> DueFrames:
    table = np.empty((episodes.steps.sum() * (world.actors - 1), 4 + len(CIRCUMSTANCES)))
    table = table[: _list_due(world.bodies, episodes, table)]
    return DueFrames(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2] > 0, table[:, 3], table[:, 4:])


class Reactions:
    """An even sample, over the whole run, of the circumstances in which the planner did brake enough."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.heeded = np.empty((0, len(CIRCUMSTANCES)))
        self._stride = 1

    def add(self, episodes: Episodes) -> None:
        due = due_frames(self._world, episodes)
        self.heeded = np.concatenate([self.heeded, due.circumstances[due.heeded][:: self._stride]])
        while len(self.heeded) > _SAMPLE_SIZE:
            self.heeded, self._stride = self.heeded[::2], 2 * self._stride


@kernel
def _list_due(bodies: Array, episodes: Episodes, table: Array) -> int:
    count = 0
    for row in range(len(episodes.steps)):
        for actor in range(1, len(bodies)):
            since, braked, released = math.inf, False, False
            for step in range(episodes.steps[row]):
                frame, time = episodes.states[row, step], episodes.times[row, step]
                asked, other, own_speed = episodes.commands[row, step, EGO, 0], frame[actor], speed(frame[EGO])
                released |= braked and asked > BRAKING
                braked |= asked <= BRAKING
                if not (is_hazard(frame, bodies, actor, HAZARD_MARGIN) and is_visible(frame, bodies, actor)):
                    since = math.inf
                    continue
                since = min(since, time)
                gap, offset, clearance, _ = relation(frame, bodies, actor, 0.0)
                room, approach = gap - extents(bodies[actor], other[YAW])[0], own_speed - max(other[VS], 0.0)
                if approach < STOPPED or room > careful_travel(own_speed, math.inf, FULL_BRAKE)[0]:
                    continue
                heeded = -asked >= _ENOUGH * min(approach**2 / (2 * max(room, 1e-3)), FULL_BRAKE)
                answer = (1.0 * row, 1.0 * actor, 1.0 * heeded, asked)
                about_actor = (speed(other), offset, clearance, other[VS], other[VD], time - since, gap)
                for column, value in enumerate(answer + about_actor + (own_speed, time, 1.0 * released)):
                    table[count, column] = value
                count += 1
    return count
