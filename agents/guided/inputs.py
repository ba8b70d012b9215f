"""The surrogate's inputs, which are the features of the most urgent actor, and the answers that it learns."""

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.features.describing import describe
from carla_ast.features.table import FAR, FEATURES, HISTORY, OWN_ANSWER, SCENE
from carla_ast.scenario.steering import steer_to_line
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Stage
from carla_ast.support.compiled import kernel

# A planner may have no memory, remember the scene, or carry on from its own last answer: so many features each needs.
WITH_HISTORY = len(SCENE + HISTORY)
INPUTS = len(SCENE + HISTORY + OWN_ANSWER)
FEATURE_SETS = (len(SCENE), WITH_HISTORY, INPUTS)


def blank_memory(world: World, episodes: int) -> Array:
    """The features of every actor, which `describe_step` carries from one step to the next."""
    return np.zeros((episodes, world.actors), FEATURES)


def describe_all(world: World, episodes: Episodes) -> tuple[Array, Array]:
    """For every step, episode by episode: FEATURES [steps], and the planner's answer [steps, 2].

    The answer is its acceleration, and its steering beyond what would keep the ego on the route.
    """
    count = int(episodes.steps.sum())
    features, answers = np.empty(count, FEATURES), np.empty((count, 2), np.float32)
    _describe_all(world.stage, episodes, blank_memory(world, episodes.size), features, answers)
    return features, answers


@kernel
def route_steering(stage: Stage, ego: Array) -> float:
    constants = stage.constants[0]
    return constants.side * steer_to_line(stage, ego, stage.bodies[EGO], constants.route_d, constants.step)


@kernel
def _describe_all(stage: Stage, episodes: Episodes, memory: Array, features: Array, answers: Array) -> None:
    line, ego = 0, stage.bodies[EGO]
    for row in range(len(episodes.steps)):
        for step in range(episodes.steps[row]):
            features[line] = memory[row, describe_step(stage, episodes, row, step, memory[row])]
            command = episodes.commands[row, step, EGO]
            answers[line, 0] = min(max(command[0], -ego.max_brake), ego.max_acceleration)
            answers[line, 1] = command[1] - route_steering(stage, episodes.states[row, step, EGO])
            line += 1


@kernel
def describe_step(stage: Stage, episodes: Episodes, row: int, step: int, memory: Array) -> int:
    """Describe every actor, and return the most urgent. Call it for each step in turn."""
    first = second = 0
    first_urgency = second_urgency = np.inf
    for actor in range(1, len(stage.bodies)):
        own = memory[actor]
        describe(stage, episodes, row, step, actor, own)
        urgency = own.arrival + 2.0 * max(own.least_clearance, 0.0) if own.gap > 0.0 else FAR - own.gap
        if urgency < first_urgency:
            second, second_urgency, first, first_urgency = first, first_urgency, actor, urgency
        elif urgency < second_urgency:
            second, second_urgency = actor, urgency
    memory[first].next_gap, memory[first].next_clearance = memory[second].gap, memory[second].least_clearance
    return first
