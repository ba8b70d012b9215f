"""What reaches the planner of the true state."""

import math

import numpy as np

from carla_ast.actors.geometry import is_visible, norm, rotate
from carla_ast.episodes import Episodes
from carla_ast.scenario.road_frame import locate
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, EGO, HEADING, VX, VY, Array, S, Stage, X, Y
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import PERCEPTION, normal, uniform
from carla_ast.sut.contract import Observations

_DRAWS = 6  # for each actor and step: four of noise, one of dropout, one of the dropouts' phase


def perceive(world: World, episodes: Episodes, rows: Array) -> Observations:
    count, faults, step = len(rows), world.scenario.perception, world.scenario.step
    times, states = np.empty(count), np.empty((count, world.actors, COLUMNS))
    visible = np.empty((count, world.actors), dtype=bool)
    reach, half_view = faults.range or math.inf, (faults.field_of_view or math.inf) / 2
    _look(world.stage, episodes, rows, round(faults.delay / step), reach, half_view, times, states, visible)
    if faults.dropout:
        _drop(episodes, rows, faults.dropout, max(1, round(faults.dropout_duration / step)), states, visible)
    if faults.position_noise or faults.velocity_noise:
        _blur(world.stage, episodes, rows, faults.position_noise, faults.velocity_noise, states, visible)
    return Observations(rows.copy(), times, states, visible)


@kernel
def _look(
    stage: Stage,
    episodes: Episodes,
    rows: Array,
    delay: int,
    reach: float,
    half_view: float,
    times: Array,
    states: Array,
    visible: Array,
) -> None:
    for line, row in enumerate(rows):
        step = episodes.steps[row]
        times[line] = episodes.times[row, step]
        for actor in range(len(stage.bodies)):
            frame = episodes.states[row, step if actor == EGO else max(step - delay, 0)]
            seen = actor == EGO or (is_visible(frame, stage.bodies, actor) and _in_view(frame, actor, reach, half_view))
            visible[line, actor] = seen
            for column in range(COLUMNS):
                states[line, actor, column] = frame[actor, column] if seen else np.nan


@kernel
def _in_view(frame: Array, actor: int, reach: float, half_view: float) -> bool:
    if reach == math.inf and half_view == math.inf:
        return True
    ahead, left = rotate(frame[actor, X] - frame[EGO, X], frame[actor, Y] - frame[EGO, Y], -frame[EGO, HEADING])
    return norm(ahead, left) <= reach and abs(math.atan2(left, ahead)) <= half_view


@kernel
def _draw(actors: int, step: int, actor: int, which: int) -> int:
    return (step * actors + actor) * _DRAWS + which


@kernel
def _drop(episodes: Episodes, rows: Array, share: float, spell: int, states: Array, visible: Array) -> None:
    actors = states.shape[1]
    for line, row in enumerate(rows):
        seed = episodes.seeds[row]
        for actor in range(1, actors):
            # `normal` takes the uniform numbers at twice its index, and the next.
            phase = int(spell * uniform(seed, PERCEPTION, 2 * _draw(actors, 0, actor, 5)))
            if uniform(seed, PERCEPTION, 2 * _draw(actors, (episodes.steps[row] + phase) // spell, actor, 4)) < share:
                visible[line, actor] = False
                for column in range(COLUMNS):
                    states[line, actor, column] = np.nan


@kernel
def _blur(
    stage: Stage, episodes: Episodes, rows: Array, position: float, velocity: float, states: Array, visible: Array
) -> None:
    actors = states.shape[1]
    for line, row in enumerate(rows):
        for actor in range(1, actors):
            if visible[line, actor]:
                state = states[line, actor]
                for which, column in enumerate((X, Y, VX, VY)):
                    error = normal(episodes.seeds[row], PERCEPTION, _draw(actors, episodes.steps[row], actor, which))
                    state[column] += error * (position if which < 2 else velocity)
                locate(stage, state, state[S])
