"""What a planner might base its answer on: the scene now, and a little history."""

import numpy as np

from carla_ast.actors.geometry import extents, is_visible, norm, speed
from carla_ast.episodes import Episodes
from carla_ast.judging.hazard import LOOK_AHEAD, relation
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.steering import steer_to_line
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, YAW, Array, D, Stage
from carla_ast.support.compiled import kernel

(
    EGO_SPEED,
    GAP,
    OFFSET,
    CLEARANCE,
    ALONG,
    ACROSS,
    PACE,
    ARRIVAL,  # seconds until the ego is level with the actor
    LEAST_CLEARANCE,  # by then, if the actor keeps its velocity
    NEED,  # the deceleration that stops the ego just short of it
    CLOSING,
    ENTRY,  # seconds until the actor is in the ego's path
    NEXT_GAP,  # of the next most urgent actor
    NEXT_CLEARANCE,
    EGO_OFFSET,
    # From here on, history.
    AGE_NARROW,  # for how long LEAST_CLEARANCE has stayed under each of _CORRIDORS
    AGE_MIDDLE,
    AGE_WIDE,
    TIME,
    SPEEDING_UP,
    SWERVING,  # the actor's acceleration toward the ego's path
    STOOD_FOR,  # in all, so far
    SINCE_REVERSAL,  # of its motion across the road
    ENTRIES,  # how often AGE_MIDDLE has begun
    TOP_PACE,  # so far
    FURTHEST,  # the greatest OFFSET so far
    SINCE_BRAKING,
    BRAKED_FOR,
    LAST_COMMAND,
) = range(29)
FEATURES = LAST_COMMAND + 1
# A planner may have no memory, remember the scene, or carry on from its own last answer: so many features each needs.
WITH_HISTORY = LAST_COMMAND
FEATURE_SETS = (AGE_NARROW, WITH_HISTORY, FEATURES)

_CORRIDORS = (0.25, 0.75, 1.25)
_STANDING = 0.3
_FAR, _LONG_AGO = 200.0, 20.0


def blank_memory(world: World, episodes: int) -> Array:
    """The history features of every actor, which `describe_step` carries from one step to the next."""
    return np.zeros((episodes, world.actors, FEATURES), np.float32)


def describe_all(world: World, episodes: Episodes) -> tuple[Array, Array]:
    """For every step, episode by episode: float32 [steps, FEATURES], and the planner's answer [steps, 2].

    The answer is its acceleration, and its steering beyond what would keep the ego on the route.
    """
    count = int(episodes.steps.sum())
    features, answers = np.empty((count, FEATURES), np.float32), np.empty((count, 2), np.float32)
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
            describe_step(stage, episodes, row, step, memory[row], features[line])
            command = episodes.commands[row, step, EGO]
            answers[line, 0] = min(max(command[0], -ego.max_brake), ego.max_acceleration)
            answers[line, 1] = command[1] - route_steering(stage, episodes.states[row, step, EGO])
            line += 1


@kernel
def describe_step(stage: Stage, episodes: Episodes, row: int, step: int, memory: Array, out: Array) -> None:
    """Describe the most urgent actor. Call it for each step in turn."""
    bodies, period = stage.bodies, stage.constants[0].step
    frame, earlier = episodes.states[row, step], episodes.states[row, max(step - 1, 0)]
    first = second = 0
    first_urgency = second_urgency = np.inf
    for actor in range(1, len(bodies)):
        own = memory[actor]
        _describe_actor(frame, earlier, bodies, actor, period, step == 0, own)
        urgency = own[ARRIVAL] + 2.0 * max(own[LEAST_CLEARANCE], 0.0) if own[GAP] > 0.0 else _FAR - own[GAP]
        if urgency < first_urgency:
            second, second_urgency, first, first_urgency = first, first_urgency, actor, urgency
        elif urgency < second_urgency:
            second, second_urgency = actor, urgency
    ego = memory[EGO]
    if step == 0:
        ego[SINCE_BRAKING], ego[BRAKED_FOR], ego[LAST_COMMAND] = _LONG_AGO, 0.0, 0.0
    else:
        ego[LAST_COMMAND] = max(episodes.commands[row, step - 1, EGO, 0], -bodies[EGO].max_brake)
        braked = ego[LAST_COMMAND] <= BRAKING
        ego[SINCE_BRAKING] = 0.0 if braked else min(ego[SINCE_BRAKING] + period, _LONG_AGO)
        ego[BRAKED_FOR] += period * braked
    for feature in range(SINCE_BRAKING):
        out[feature] = memory[first, feature]
    for feature in range(SINCE_BRAKING, FEATURES):
        out[feature] = ego[feature]
    out[NEXT_GAP], out[NEXT_CLEARANCE] = memory[second, GAP], memory[second, LEAST_CLEARANCE]
    out[EGO_OFFSET], out[TIME] = frame[EGO, D] - stage.constants[0].route_d, step * period


@kernel
def _describe_actor(
    frame: Array, earlier: Array, bodies: Array, actor: int, period: float, is_new: bool, own: Array
) -> None:
    state, before, ego_speed = frame[actor], earlier[actor], speed(frame[EGO])
    gap, offset, clearance, closing = relation(frame, bodies, actor, 0.0)
    if not is_visible(frame, bodies, actor):
        gap, clearance = _FAR, _FAR
    arrival, pace = gap / max(ego_speed, 0.1), norm(state[VS], state[VD])
    least = clearance - max(closing, 0.0) * min(max(arrival, 0.0), LOOK_AHEAD)
    room = max(gap - extents(bodies[actor], state[YAW])[0], 0.1)
    own[EGO_SPEED], own[GAP], own[OFFSET], own[CLEARANCE] = ego_speed, gap, offset, clearance
    own[ALONG], own[ACROSS], own[PACE], own[CLOSING] = state[VS], state[VD], pace, closing
    own[ARRIVAL], own[LEAST_CLEARANCE] = min(arrival, _LONG_AGO), least
    own[NEED] = ego_speed * (ego_speed - state[VS]) / (2 * room) if gap > 0.0 else -1.0
    own[ENTRY] = min(max(clearance, 0.0) / max(closing, 1e-3), _LONG_AGO)
    own[SPEEDING_UP] = (pace - norm(before[VS], before[VD])) / period
    own[SWERVING] = (before[VD] - state[VD] if offset > 0.0 else state[VD] - before[VD]) / period
    for index, corridor in enumerate(_CORRIDORS):
        age = 0.0 if is_new else own[AGE_NARROW + index]
        own[AGE_NARROW + index] = age + period if gap > 0.0 and least <= corridor else 0.0
    if is_new:
        own[STOOD_FOR], own[SINCE_REVERSAL] = 0.0, _LONG_AGO
        own[ENTRIES], own[TOP_PACE], own[FURTHEST] = 0.0, pace, offset
    own[ENTRIES] += 0.0 < own[AGE_MIDDLE] < 1.5 * period
    own[TOP_PACE], own[FURTHEST] = max(own[TOP_PACE], pace), max(own[FURTHEST], offset)
    own[STOOD_FOR] += period * (pace < _STANDING)
    own[SINCE_REVERSAL] = 0.0 if state[VD] * before[VD] < 0.0 else min(own[SINCE_REVERSAL] + period, _LONG_AGO)
