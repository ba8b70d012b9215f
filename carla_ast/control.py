"""Commands that make a body follow a line or a manoeuvre."""

import math

from carla_ast.compiled import kernel
from carla_ast.geometry import clip, speed
from carla_ast.scenario.road_frame import route_point
from carla_ast.state import PEDESTRIAN, VD, VS, YAW, Array, D, Record, S, Stage

DURATION, ALONG, ACROSS = range(3)  # columns of a manoeuvre's legs
_STEEPEST_APPROACH = 0.5  # rad


@kernel
def steer_to_line(stage: Stage, state: Array, body: Record, d: float, period: float) -> float:
    """The steering angle, positive away from the near kerb, that brings a vehicle to the offset d and holds it."""
    rules, pace = stage.rules[0], speed(state)
    travel = max(pace * period, 0.5)
    turn = route_point(stage.route, state[S] + travel)[4] - route_point(stage.route, state[S])[4]
    if turn == 0.0 and state[YAW] == 0.0 and state[D] == d:
        return 0.0
    bend = rules.side * turn / travel
    bend /= max(1.0 - bend * (state[D] - rules.route_d), 0.2)
    half_base = body.wheelbase / 2
    reach = max(2.0, 0.5 * pace, 2.0 * travel)
    # On a steady bend the centre slips inward of the heading, so the heading is held that much outward.
    course = state[YAW] + math.asin(clip(bend * half_base, -1.0, 1.0))
    wanted_course = clip((d - state[D]) / (2 * reach), -_STEEPEST_APPROACH, _STEEPEST_APPROACH)
    curvature = bend + 2 * (wanted_course - course) / reach
    return math.atan(2 * math.tan(math.asin(clip(curvature * half_base, -0.9, 0.9))))


@kernel
def follow_legs(stage: Stage, state: Array, body: Record, legs: Array, time: float) -> tuple[float, float]:
    """The command for a manoeuvre, legs [legs, 3]. The last leg lasts; legs of NaN are absent; with none it coasts."""
    if math.isnan(legs[0, DURATION]):
        return 0.0, 0.0
    period = stage.rules[0].step * stage.rules[0].decide_every
    index, end = 0, legs[0, DURATION]
    while end <= time + 1e-9 and index + 1 < len(legs) and not math.isnan(legs[index + 1, DURATION]):
        index += 1
        end += legs[index, DURATION]
    along, across = legs[index, ALONG], legs[index, ACROSS]
    if body.kind == PEDESTRIAN:
        return (along - state[VS]) / period, (across - state[VD]) / period
    return (along - speed(state)) / period, steer_to_line(stage, state, body, across, period)
