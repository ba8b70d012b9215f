"""How the planner answered in the frames where it was time to brake."""

import math
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import extents, is_visible, norm, speed
from carla_ast.episodes import Episodes
from carla_ast.findings.history import (
    BRAKED,
    HAZARD_FROM,
    HISTORY_SIZE,
    LET_GO,
    NEVER,
    RETREATED,
    SEEN_FROM,
    SET_OFF,
    STOOD,
    TURNED,
    forget,
    remember,
)
from carla_ast.judging.careful_driver import FULL_BRAKE, STOPPED, careful_travel
from carla_ast.judging.hazard import relation
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, YAW, Array
from carla_ast.support.compiled import kernel

# Of the other actor now; of its past; and of the ego. `since_*` is infinite for what has not happened.
CIRCUMSTANCES = (
    *(
        "speed",
        "offset",
        "clearance",
        "along",
        "across",
        "gap",
        "closing",
        "bearing",
        "arrival",
        "acceleration",
        "nearer",
    ),
    *("stood", "retreated", "since_start", "since_turn", "age", "in_view"),
    *("ego_speed", "time", "braked", "since_release", "released"),
)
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
    table = table[: _list_due(world.bodies, episodes, np.empty(HISTORY_SIZE), table)]
    return DueFrames(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2] > 0, table[:, 3], table[:, 4:])


class Reactions:
    """An even sample, over the whole run, of the circumstances in which the planner did and did not brake enough."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.heeded, self.lapses = _Sample(), _Sample()

    def add(self, episodes: Episodes) -> None:
        due = due_frames(self._world, episodes)
        self.heeded.add(due.circumstances, np.flatnonzero(due.heeded))
        self.lapses.add(due.circumstances, np.flatnonzero(~due.heeded))


class _Sample:
    def __init__(self) -> None:
        self.circumstances = np.empty((0, len(CIRCUMSTANCES)))
        self._stride = 1

    def add(self, circumstances: Array, lines: Array) -> None:
        self.circumstances = np.concatenate([self.circumstances, circumstances[lines[:: self._stride]]])
        while len(self.circumstances) > _SAMPLE_SIZE:
            self.circumstances, self._stride = self.circumstances[::2], 2 * self._stride


@kernel
def _list_due(bodies: Array, episodes: Episodes, history: Array, table: Array) -> int:
    count = 0
    for row in range(len(episodes.steps)):
        for actor in range(1, len(bodies)):
            forget(history)
            for step in range(episodes.steps[row]):
                if not remember(bodies, episodes, row, step, actor, history):
                    continue
                frame, time = episodes.states[row, step], episodes.times[row, step]
                asked, other, own_speed = episodes.commands[row, step, EGO, 0], frame[actor], speed(frame[EGO])
                gap, offset, clearance, closing = relation(frame, bodies, actor, 0.0)
                room, approach = gap - extents(bodies[actor], other[YAW])[0], own_speed - max(other[VS], 0.0)
                if approach < STOPPED or room > careful_travel(own_speed, math.inf, FULL_BRAKE)[0]:
                    continue
                heeded = -asked >= _ENOUGH * min(approach**2 / (2 * max(room, 1e-3)), FULL_BRAKE)
                last = max(step - 1, 0)
                gained = speed(other) - speed(episodes.states[row, last, actor])
                acceleration = gained / max(time - episodes.times[row, last], 1e-6)
                bearing, nearer = math.degrees(math.atan2(abs(offset), gap)), _is_another_nearer(frame, bodies, actor)
                released = history[LET_GO] > NEVER or (history[BRAKED] > 0.0 and asked > BRAKING)
                values = (
                    (1.0 * row, 1.0 * actor, 1.0 * heeded, asked)  # noqa: RUF005, since numba cannot unpack
                    + (speed(other), offset, clearance, other[VS], other[VD], gap)
                    + (closing, bearing, gap / own_speed, acceleration, 1.0 * nearer)
                    + (history[STOOD], history[RETREATED], time - history[SET_OFF], time - history[TURNED])
                    + (time - history[HAZARD_FROM], time - history[SEEN_FROM])
                    + (own_speed, time, history[BRAKED], time - history[LET_GO], 1.0 * released)
                )
                for column, value in enumerate(values):
                    table[count, column] = value
                count += 1
    return count


@kernel
def _is_another_nearer(frame: Array, bodies: Array, actor: int) -> bool:
    """Among those ahead that the ego can see."""
    gap, offset, _, _ = relation(frame, bodies, actor, 0.0)
    for another in range(1, len(bodies)):
        ahead, aside, _, _ = relation(frame, bodies, another, 0.0)
        if ahead > 0.0 and norm(ahead, aside) < norm(gap, offset) and is_visible(frame, bodies, another):
            return True
    return False
