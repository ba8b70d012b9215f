"""Whether an episode tested the planner at all: an adversary must have come near the ego's way."""

import numpy as np

from carla_ast.actors.geometry import speed
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED, careful_driver, stopping_distance
from carla_ast.judging.hazard import relation
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Stage
from carla_ast.support.compiled import kernel

_NEAR_AHEAD, _NEAR_ASIDE = 10.0, 3.0  # m


def engaged(world: World, episodes: Episodes) -> Array:
    """bool [episodes]: an adversary was near a moving ego's path, within the careful driver's stopping distance."""
    marks = np.zeros(episodes.size, dtype=bool)
    _mark(world.stage, episodes, world.adversaries, marks)
    return marks


@kernel
def _mark(stage: Stage, episodes: Episodes, adversaries: Array, marks: Array) -> None:
    for row in range(len(marks)):
        driver, step = careful_driver(stage, episodes.seeds[row]), episodes.steps[row]
        while step >= 0 and not marks[row]:  # backward, since they meet late
            frame, step = episodes.states[row, step], step - 1
            if speed(frame[EGO]) < STOPPED:
                continue
            for actor in adversaries:
                gap, _, clearance, _ = relation(frame, stage.bodies, actor, 0.0)
                if gap > -2 * stage.bodies[EGO].half_length and clearance < _NEAR_ASIDE:
                    marks[row] |= gap < _NEAR_AHEAD or gap < stopping_distance(driver, speed(frame[EGO]))
