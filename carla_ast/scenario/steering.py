"""Commands that make a body follow a line, a manoeuvre or the traffic."""

import math

from carla_ast.actors.dynamics import steering_for
from carla_ast.actors.geometry import clip, extents, rotate, speed, wrap
from carla_ast.scenario.road_frame import route_point
from carla_ast.state import BICYCLE, POINT_MASS, VD, VS, YAW, Array, D, Record, S, Stage
from carla_ast.support.compiled import kernel

DURATION, ALONG, ACROSS = range(3)  # columns of a manoeuvre's legs
_STEEPEST_APPROACH = 0.5  # rad
_CROSSING = 1.0  # rad from the route, which no lane change reaches

# Background traffic drives at Gipps's safe speed.
_EASY_BRAKE, _HEADWAY, _RESPONSE = 4.0, 1.0, 0.3  # m/s², s, s
_SLACK = _EASY_BRAKE * _HEADWAY
_STANDSTILL_GAP, _BERTH = 2.0, 0.5  # m


@kernel
def steer_to_line(stage: Stage, state: Array, body: Record, d: float, period: float) -> float:
    """The steering angle that brings a vehicle to the offset d and holds it. Positive turns it as YAW counts."""
    constants, own_speed = stage.constants[0], speed(state)
    way, yaw = (1.0, state[YAW]) if abs(state[YAW]) <= math.pi / 2 else (-1.0, wrap(state[YAW] - math.pi))
    travel = max(own_speed * period, 0.5)
    turn = route_point(stage.route, state[S] + way * travel)[4] - route_point(stage.route, state[S])[4]
    if turn == 0.0 and yaw == 0.0 and state[D] == d:
        return 0.0
    bend = constants.side * turn / travel
    bend /= max(1.0 - way * bend * (state[D] - constants.route_d), 0.2)
    half_base = body.wheelbase / 2
    reach = max(2.0, 0.5 * own_speed, 2.0 * travel)
    # On a steady bend the centre slips inward of the heading, so the heading is held that much outward.
    course = yaw + math.asin(clip(bend * half_base, -1.0, 1.0))
    wanted_course = clip(way * (d - state[D]) / (2 * reach), -_STEEPEST_APPROACH, _STEEPEST_APPROACH)
    curvature = bend + 2 * (wanted_course - course) / reach
    return steering_for(curvature, body.wheelbase, 0.9)


@kernel
def follow_legs(stage: Stage, state: Array, body: Record, legs: Array, time: float) -> tuple[float, float]:
    """The command for a manoeuvre, legs [legs, 3]. The last leg lasts; legs of NaN are absent; with none it coasts."""
    if math.isnan(legs[0, DURATION]):
        return 0.0, 0.0
    period = stage.constants[0].step * stage.constants[0].decide_every
    index, end = 0, legs[0, DURATION]
    while end <= time + 1e-9 and index + 1 < len(legs) and not math.isnan(legs[index + 1, DURATION]):
        index += 1
        end += legs[index, DURATION]
    along, across = legs[index, ALONG], legs[index, ACROSS]
    if body.dynamics == POINT_MASS:
        return (along - state[VS]) / period, (across - state[VD]) / period
    return (along - speed(state)) / period, _hold_line(stage, state, body, across, period)


@kernel
def go_unsteered(stage: Stage, frame: Array, actor: int, start: Array, time: float) -> tuple[float, float]:
    """The command for an actor that the search does not steer. It follows the scenario's manoeuvre; a vehicle without
    one is background traffic, which keeps the lane and speed of its start, and its distance from whoever is ahead."""
    state, body, legs = frame[actor], stage.bodies[actor], stage.scripts[actor]
    if body.dynamics != BICYCLE or not math.isnan(legs[0, DURATION]):
        return follow_legs(stage, state, body, legs, time)
    acceleration = min(start[2] - speed(state), _keep_distance(frame, stage.bodies, actor))
    return acceleration, _hold_line(stage, state, body, start[1], stage.constants[0].step)


@kernel
def _hold_line(stage: Stage, state: Array, body: Record, d: float, period: float) -> float:
    """A vehicle that crosses the route has no line along it to hold, and drives straight on."""
    if _CROSSING < abs(state[YAW]) < math.pi - _CROSSING:
        return 0.0
    return steer_to_line(stage, state, body, d, period)


@kernel
def _keep_distance(frame: Array, bodies: Array, actor: int) -> float:
    """The most acceleration that leaves room to stop behind anyone in the vehicle's way, should they brake too."""
    own, body, own_speed = frame[actor], bodies[actor], speed(frame[actor])
    cos, sin = rotate(1.0, 0.0, own[YAW])
    safe_speed = math.inf
    for other in range(len(bodies)):
        ds, dd = frame[other, S] - own[S], frame[other, D] - own[D]
        ahead, aside = ds * cos + dd * sin, abs(dd * cos - ds * sin) - body.half_width
        if ahead > 0.0 and aside < bodies[other].half_length + bodies[other].radius + _BERTH:
            along, across = extents(bodies[other], frame[other, YAW] - own[YAW])
            if aside < across + _BERTH:
                room = max(ahead - along - body.half_length - _STANDSTILL_GAP, 0.0)
                leading = max(frame[other, VS] * cos + frame[other, VD] * sin, 0.0)
                safe_speed = min(safe_speed, math.sqrt(_SLACK**2 + leading**2 + 2 * _EASY_BRAKE * room) - _SLACK)
    return (safe_speed - own_speed) / _RESPONSE
