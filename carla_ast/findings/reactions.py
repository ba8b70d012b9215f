"""How the planner answered in the frames where it was time to brake."""

from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import extents
from carla_ast.episodes import Episodes
from carla_ast.features.describing import describe, describe_further
from carla_ast.features.table import FEATURES, NAMES, NOT_NOW, as_matrix
from carla_ast.judging.careful_driver import STOPPED, careful_driver, stopping_distance
from carla_ast.scenario.world import World
from carla_ast.state import EGO, YAW, Array, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.sampling import EvenSample

_ENOUGH = 0.7  # of the deceleration that would just stop the ego in time, or of the careful driver's
_SAMPLE_SIZE = 20_000
_ANSWER = np.dtype([("rows", "i8"), ("actors", "i8"), ("heeded", "?"), ("accelerations", "f8")])


class DueFrames(NamedTuple):
    """A line for each frame and visible hazard that the careful driver would by now be braking for."""

    rows: Array
    actors: Array
    heeded: Array  # whether the planner asked for enough braking
    accelerations: Array  # what it asked for
    circumstances: Array  # [lines, features]

    def take(self, lines: Array) -> "DueFrames":
        return DueFrames(*(array[lines] for array in self))


def due_frames(world: World, episodes: Episodes) -> DueFrames:
    most = episodes.steps.sum() * (world.actors - 1)
    answers, features = np.empty(most, _ANSWER), np.empty(most + 1, FEATURES)
    count = _list_due(world.stage, episodes, answers, features)
    return DueFrames._make([*(answers[name][:count] for name in DueFrames._fields[:-1]), as_matrix(features[:count])])


class Reactions:
    """An even sample, over the whole run, of the circumstances in which the planner did and did not brake enough."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.heeded, self.lapses = (EvenSample(_SAMPLE_SIZE, (len(NAMES),)) for _ in range(2))

    def add(self, episodes: Episodes) -> None:
        due = due_frames(self._world, episodes)
        self.heeded.add(due.circumstances[due.heeded])
        self.lapses.add(due.circumstances[~due.heeded])


@kernel
def _list_due(stage: Stage, episodes: Episodes, answers: Array, features: Array) -> int:
    """The last record of `features` is worked in."""
    count, own = 0, features[-1]
    for row in range(len(episodes.steps)):
        driver = careful_driver(stage, episodes.seeds[row])
        for actor in range(1, len(stage.bodies)):
            for step in range(episodes.steps[row]):
                describe(stage, episodes, row, step, actor, own)
                describe_further(stage, episodes, row, step, actor, own)
                if own.age == NOT_NOW:
                    continue
                room = own.gap - extents(stage.bodies[actor], episodes.states[row, step, actor, YAW])[0]
                approach = own.ego_speed - max(own.along, 0.0)
                if approach < STOPPED or room > stopping_distance(driver, own.ego_speed):
                    continue
                answer, asked = answers[count], episodes.commands[row, step, EGO, 0]
                answer.rows, answer.actors, answer.accelerations = row, actor, asked
                answer.heeded = -asked >= _ENOUGH * min(approach**2 / (2 * max(room, 1e-3)), driver.brake)
                features[count] = own
                count += 1
    return count
