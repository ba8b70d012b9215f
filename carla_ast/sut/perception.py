"""What reaches the planner of the true state."""

import math

import numpy as np

from carla_ast.actors.dynamics import steering_between
from carla_ast.actors.geometry import is_visible, norm, rotate, wrap
from carla_ast.episodes import Episodes
from carla_ast.scenario.road_frame import locate
from carla_ast.scenario.world import World
from carla_ast.state import (
    ACCELERATION,
    AX,
    AY,
    COLUMNS,
    EGO,
    HEADING,
    SEEN_COLUMNS,
    STEERING,
    VX,
    VY,
    YAW_RATE,
    Array,
    Record,
    S,
    Stage,
    X,
    Y,
)
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import PERCEPTION, normal, uniform
from carla_ast.sut.contract import Observations

_DRAWS = 6  # for each actor and step: four of noise, one of dropout, one of the dropouts' phase


def perceive(world: World, episodes: Episodes, rows: Array) -> Observations:
    """For a call to the planner in each of these rows, which it counts."""
    times, states = np.empty(len(rows)), np.empty((len(rows), world.actors, SEEN_COLUMNS))
    visible = np.empty((len(rows), world.actors), dtype=bool)
    _look(world.stage, episodes, rows, times, states, visible)
    return Observations(rows.copy(), times, states, visible)


@kernel
def perceive_actor(stage: Stage, episodes: Episodes, row: int, step: int, actor: int, state: Array) -> bool:
    """Whether the planner is told of another actor at this step. If so, `state` becomes what it is told."""
    constants, seed, actors = stage.constants[0], episodes.seeds[row], len(stage.bodies)
    frame = episodes.states[row, max(step - constants.sensor_delay_steps, 0)]
    if not (is_visible(frame, stage.bodies, actor) and _in_view(frame, actor, constants)):
        return False
    if constants.dropout > 0.0:
        # `normal` takes the uniform numbers at twice its index, and the next.
        phase = int(constants.dropout_steps * uniform(seed, PERCEPTION, 2 * _draw(actors, 0, actor, 5)))
        spell = (step + phase) // constants.dropout_steps
        if uniform(seed, PERCEPTION, 2 * _draw(actors, spell, actor, 4)) < constants.dropout:
            return False
    for index in range(COLUMNS):
        state[index] = frame[actor, index]
    if constants.position_noise > 0.0 or constants.velocity_noise > 0.0:
        for which, index in enumerate((X, Y, VX, VY)):
            error = normal(seed, PERCEPTION, _draw(actors, step, actor, which))
            state[index] += error * (constants.position_noise if which < 2 else constants.velocity_noise)
        locate(stage, state, state[S])
    return True


@kernel
def _look(stage: Stage, episodes: Episodes, rows: Array, times: Array, states: Array, visible: Array) -> None:
    constants, car = stage.constants[0], stage.bodies[EGO]
    for line, row in enumerate(rows):
        episodes.calls[row] += 1
        step, ego = episodes.steps[row], states[line, EGO]
        times[line], visible[line, EGO] = episodes.times[row, step], True
        for index in range(COLUMNS):
            ego[index] = episodes.states[row, step, EGO, index]
        if ego[VX] == ego[VY] == 0.0:  # a planner that was told of the braking that stopped it might push against it
            ego[ACCELERATION] = 0.0
        before, asked_at = episodes.states[row, max(step - 1, 0), EGO], step - 1 - car.delay_steps
        asked = episodes.commands[row, asked_at, EGO, 1] if asked_at >= 0 else 0.0
        ego[YAW_RATE] = wrap(ego[HEADING] - before[HEADING]) / constants.step
        ego[STEERING] = steering_between(before, ego, car, asked, constants.step)
        sensed = max(step - constants.sensor_delay_steps, 0)
        for actor in range(1, len(stage.bodies)):
            state = states[line, actor]
            visible[line, actor] = perceive_actor(stage, episodes, row, step, actor, state)
            if visible[line, actor]:
                before, after = episodes.states[row, max(sensed - 1, 0), actor], episodes.states[row, sensed, actor]
                state[AX] = (after[VX] - before[VX]) / constants.step
                state[AY] = (after[VY] - before[VY]) / constants.step
            else:
                for index in range(SEEN_COLUMNS):
                    state[index] = np.nan


@kernel
def _in_view(frame: Array, actor: int, constants: Record) -> bool:
    if constants.sensor_range == math.inf and constants.half_view == math.inf:
        return True
    ahead, left = rotate(frame[actor, X] - frame[EGO, X], frame[actor, Y] - frame[EGO, Y], -frame[EGO, HEADING])
    return norm(ahead, left) <= constants.sensor_range and abs(math.atan2(left, ahead)) <= constants.half_view


@kernel
def _draw(actors: int, step: int, actor: int, which: int) -> int:
    return (step * actors + actor) * _DRAWS + which
