"""Closing a step in any simulator: the road frame, contact, and whether the episode is over."""

import math

from carla_ast.actors.geometry import NO_CONTACT, sweep, wrap
from carla_ast.episodes import Ending, Episodes
from carla_ast.scenario.road_frame import locate
from carla_ast.state import (
    BICYCLE,
    DISC,
    EGO,
    HEADING,
    POINT_MASS,
    VX,
    VY,
    Array,
    D,
    S,
    Stage,
    X,
    Y,
)
from carla_ast.support.compiled import kernel


@kernel
def close_step(stage: Stage, episodes: Episodes, rows: Array) -> int:
    """Accept the world-frame columns written in each row's next frame. Moves the rows still running to the front
    of `rows`, and returns their number."""
    constants, running = stage.constants[0], 0
    for row in rows:
        step = episodes.steps[row]
        before, after = episodes.states[row, step], episodes.states[row, step + 1]
        fraction, struck = NO_CONTACT, 0
        for actor in range(1, len(after)):
            touch = sweep(before, after, stage.bodies, EGO, actor)
            if touch < fraction:
                fraction, struck = touch, actor
        for actor in range(len(after)):
            if struck:
                _rewind(before[actor], after[actor], fraction)
            locate(stage, after[actor], before[actor, S])
        episodes.steps[row] = step + 1
        episodes.times[row, step + 1] = (step + min(fraction, 1.0)) * constants.step
        episodes.struck[row] = struck
        ending = Ending.CONTACT.value if struck else _ending(stage, before, after)
        if ending == Ending.RUNNING.value and step + 1 >= episodes.horizons[row]:
            ending = Ending.TIME_UP.value if step + 1 >= constants.horizon else Ending.ABANDONED.value
        episodes.endings[row] = ending
        if ending == Ending.RUNNING.value:
            rows[running] = row
            running += 1
    return running


@kernel
def _rewind(before: Array, after: Array, fraction: float) -> None:
    for column in (X, Y, VX, VY):
        after[column] = before[column] + fraction * (after[column] - before[column])
    after[HEADING] = wrap(before[HEADING] + fraction * wrap(after[HEADING] - before[HEADING]))


@kernel
def _ending(stage: Stage, before: Array, after: Array) -> int:
    bodies = stage.bodies
    passed_s = after[EGO, S] - bodies[EGO].half_length - stage.constants[0].passed_by
    all_passed = True
    for actor in range(1, len(bodies)):
        if bodies[actor].adversary:
            if not is_in_area(stage, after[actor], actor):
                return Ending.LEFT_AREA.value
            all_passed &= after[actor, S] <= passed_s
        for other in range(1, actor):
            if _collide(before, after, bodies, actor, other):
                return Ending.BLOCKED.value
    return Ending.PASSED.value if all_passed else Ending.RUNNING.value


@kernel
def _collide(before: Array, after: Array, bodies: Array, first: int, second: int) -> bool:
    """Pedestrians brush past each other, and obstacles may overlap."""
    if bodies[first].kind == bodies[second].kind and bodies[first].dynamics != BICYCLE:
        return False
    box, other = (second, first) if bodies[first].shape == DISC else (first, second)
    return sweep(before, after, bodies, box, other) < NO_CONTACT


@kernel
def is_in_area(stage: Stage, state: Array, actor: int) -> bool:
    body, constants, grid = stage.bodies[actor], stage.constants[0], stage.walkable
    if not (body.min_s <= state[S] <= body.max_s and body.min_d <= state[D] <= body.max_d):
        return False
    if body.dynamics != POINT_MASS or grid.size == 0:
        return True
    column = math.floor((state[X] - constants.grid_x) / constants.grid_cell)
    line = math.floor((state[Y] - constants.grid_y) / constants.grid_cell)
    return 0 <= column < grid.shape[0] and 0 <= line < grid.shape[1] and grid[column, line]
