"""Between the world frame and the road frame, which bends with the ego's route and runs straight past its ends."""

import numpy as np

from carla_ast.actors.geometry import clip, norm, wrap
from carla_ast.state import HEADING, VD, VS, VX, VY, YAW, Array, D, S, Stage, X, Y
from carla_ast.support.compiled import kernel

_X, _Y, _S, _TANGENT_X, _TANGENT_Y, _HEADING = range(6)
_SPACING = 0.5


def route_table(points: Array, first_s: float) -> Array:
    """`Stage.route` for a polyline."""
    distance = np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
    count = 2 if len(points) == 2 else max(2, round(distance[-1] / _SPACING) + 1)
    s = np.linspace(0.0, distance[-1], count)
    x, y = (np.interp(s, distance, points[:, axis]) for axis in (0, 1))
    heading = np.unwrap(np.arctan2(np.gradient(y), np.gradient(x)))
    return np.column_stack([x, y, first_s + s, np.cos(heading), np.sin(heading), heading])


@kernel
def _segment(route: Array, s: float) -> int:
    if len(route) == 2:
        return 0
    return int(clip((s - route[0, _S]) / (route[1, _S] - route[0, _S]), 0.0, len(route) - 2.0))


@kernel
def route_point(route: Array, s: float) -> tuple[float, float, float, float, float]:
    """x, y, the unit tangent and the unwrapped heading of the route at s."""
    index = _segment(route, s)
    begin, end = route[index], route[index + 1]
    if begin[_HEADING] == end[_HEADING]:
        tx, ty, along = begin[_TANGENT_X], begin[_TANGENT_Y], s - begin[_S]
        return begin[_X] + along * tx, begin[_Y] + along * ty, tx, ty, begin[_HEADING]
    share = clip((s - begin[_S]) / (end[_S] - begin[_S]), 0.0, 1.0)
    beyond = s - clip(s, begin[_S], end[_S])
    tx = begin[_TANGENT_X] + share * (end[_TANGENT_X] - begin[_TANGENT_X])
    ty = begin[_TANGENT_Y] + share * (end[_TANGENT_Y] - begin[_TANGENT_Y])
    size = norm(tx, ty)
    tx, ty = tx / size, ty / size
    x = begin[_X] + share * (end[_X] - begin[_X]) + beyond * tx
    y = begin[_Y] + share * (end[_Y] - begin[_Y]) + beyond * ty
    return x, y, tx, ty, begin[_HEADING] + share * (end[_HEADING] - begin[_HEADING])


@kernel
def _past_vertex(route: Array, index: int, x: float, y: float) -> float:
    vertex = route[index]
    return (x - vertex[_X]) * vertex[_TANGENT_X] + (y - vertex[_Y]) * vertex[_TANGENT_Y]


@kernel
def _project(route: Array, x: float, y: float, near_s: float) -> float:
    index = _segment(route, near_s)
    while index > 0 and _past_vertex(route, index, x, y) < 0.0:
        index -= 1
    while index < len(route) - 2 and _past_vertex(route, index + 1, x, y) > 0.0:
        index += 1
    behind, ahead = _past_vertex(route, index, x, y), _past_vertex(route, index + 1, x, y)
    if behind <= 0.0 or route[index, _HEADING] == route[index + 1, _HEADING]:
        return route[index, _S] + behind
    if ahead >= 0.0:
        return route[index + 1, _S] + ahead
    return route[index, _S] + (route[index + 1, _S] - route[index, _S]) * behind / (behind - ahead)


@kernel
def locate(stage: Stage, state: Array, near_s: float) -> None:
    """Fill a state's road-frame columns from its world-frame ones, following the route on from `near_s`."""
    constants = stage.constants[0]
    state[S] = _project(stage.route, state[X], state[Y], near_s)
    x, y, tx, ty, heading = route_point(stage.route, state[S])
    state[D] = constants.route_d + constants.side * ((state[Y] - y) * tx - (state[X] - x) * ty)
    state[YAW] = constants.side * wrap(state[HEADING] - heading)
    state[VS] = state[VX] * tx + state[VY] * ty
    state[VD] = constants.side * (state[VY] * tx - state[VX] * ty)


@kernel
def world_vector(stage: Stage, s: float, along: float, across: float) -> tuple[float, float]:
    """A road-frame vector at s, in the world frame."""
    _, _, tx, ty, _ = route_point(stage.route, s)
    left = stage.constants[0].side * across
    return along * tx - left * ty, along * ty + left * tx


@kernel
def place(stage: Stage, state: Array) -> None:
    """Fill a state's world-frame columns from its road-frame ones."""
    constants = stage.constants[0]
    x, y, _, _, heading = route_point(stage.route, state[S])
    dx, dy = world_vector(stage, state[S], 0.0, state[D] - constants.route_d)
    state[X], state[Y] = x + dx, y + dy
    state[HEADING] = wrap(heading + constants.side * state[YAW])
    state[VX], state[VY] = world_vector(stage, state[S], state[VS], state[VD])
