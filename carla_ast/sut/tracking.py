"""The controller that follows a trajectory: points [n, 3] of time, x and y."""

import math

from carla_ast.actors.dynamics import steering_for
from carla_ast.actors.geometry import clip, norm, rotate, speed
from carla_ast.state import HEADING, VX, VY, Array, X, Y
from carla_ast.support.compiled import kernel
from carla_ast.sut.decider import KEEP_ROUTE

Pose = tuple[float, float, float]  # x, y and heading of the point of the car that the plan is for

_CATCH_UP = 1.0  # s in which to make up a lag behind the plan
_LEAST_REACH, _REACH_TIME = 2.5, 0.4  # m and s: how far ahead it aims
_REJOINING, _LEAST_RADIUS = 2.0, 15.0  # m/s² and m: how sharply it turns toward a path that it is beside
_STILL = 0.01  # m: a shorter segment has no direction
# Some planners open every plan with a jolt, and mean what comes after it: PDM-Closed brakes for 0.1 s, and steps
# sideways onto its path. Each new plan would repeat the jolt, so that the car never got to the rest.
_OPENING = 0.2  # s
_PREVIEW = 1.0  # s, as in nuPlan's LQR tracker
_SAME_SPEED, _REVERSAL = 0.05, 0.1  # m/s and m/s²
_LEEWAY = 1.0  # m/s by which the car may depart from the plan, to pass over its opening


@kernel
def is_trackable(points: Array) -> bool:
    for index in range(len(points)):
        finite = math.isfinite(points[index, 0] + points[index, 1] + points[index, 2])
        if not finite or (index and points[index, 0] <= points[index - 1, 0]):
            return False
    return len(points) >= 2


@kernel
def track(points: Array, rear_axle: bool, age: float, ego: Array, wheelbase: float, step: float) -> tuple[float, float]:
    """Acceleration and steering, `age` seconds after the plan was made."""
    back_x, back_y = rotate(wheelbase / 2 if rear_axle else 0.0, 0.0, ego[HEADING])
    pose = ego[X] - back_x, ego[Y] - back_y, ego[HEADING]
    catching_up = _lag(points, age, pose) / _CATCH_UP
    acceleration = (max(0.0, _speed_at(points, age + step, pose)[0] + catching_up) - speed(ego)) / step
    if age == 0.0 and step <= _OPENING:
        own_speed = rotate(ego[VX], ego[VY], -ego[HEADING])[0] if rear_axle else speed(ego)
        acceleration = _without_jolt(points, pose, acceleration, own_speed - catching_up, step)
    first = _segment_at(points, age)
    ahead, left = _aim(points, first, pose, _reach(points, first, pose, speed(ego), step))
    return acceleration, _pursue(ahead, left, wheelbase, rear_axle) if ahead > 0.0 else KEEP_ROUTE


@kernel
def _without_jolt(points: Array, pose: Pose, at_once: float, own_speed: float, step: float) -> float:
    """The middle one of three accelerations: what the plan asks for at once, what it asks for over the preview, and
    what the part after its opening implies for now. For a smooth plan the first and the last agree."""
    if points[-1, 0] < _PREVIEW or len(points) < 3:
        return at_once
    far_speed = _speed_at(points, _PREVIEW, pose)[0]
    over_preview = (far_speed - own_speed) / _PREVIEW
    first, second = _speed_at(points, 1.5 * _OPENING, pose)[1], _speed_at(points, 2.5 * _OPENING, pose)[1]
    implied = first + (first - second) * (1.5 - step / 2 / _OPENING)
    middle = clip(at_once, min(over_preview, implied), max(over_preview, implied))
    opening_speed = _mean_speed(points, 0, pose)
    if abs(opening_speed - own_speed) > _SAME_SPEED and math.copysign(1.0, at_once) * implied > -_REVERSAL:
        return at_once  # it asks for a change from its first point on, and does not take that back
    variation = max(abs(_mean_speed(points, 1, pose) - opening_speed), abs(far_speed - opening_speed))
    leeway = min(_LEEWAY, 2 * variation, far_speed) / step  # none for a plan that stops, or that holds one speed
    return clip(middle, at_once - leeway, at_once + leeway)


@kernel
def _segment_at(points: Array, time: float) -> int:
    index = 0
    while index < len(points) - 2 and points[index + 1, 0] <= time:
        index += 1
    return index


@kernel
def _mean_speed(points: Array, index: int, pose: Pose) -> float:
    """Over one segment; none where that points backward, since the car does not reverse."""
    dx, dy = points[index + 1, 1] - points[index, 1], points[index + 1, 2] - points[index, 2]
    length = norm(dx, dy) if rotate(dx, dy, -pose[2])[0] > 0.0 else 0.0
    if index == 0 and _has_short_opening(points):  # a step sideways is no speed
        length = clip(rotate(dx, dy, -_direction(points, 1, pose))[0], 0.0, length)
    return length / (points[index + 1, 0] - points[index, 0])


@kernel
def _speed_at(points: Array, time: float, pose: Pose) -> tuple[float, float]:
    """Speed and acceleration. A segment's mean speed is that at its middle, which is exact while braking steadily."""
    if len(points) == 2:
        return _mean_speed(points, 0, pose), 0.0
    time, index = min(time, points[-1, 0]), 0
    while index < len(points) - 3 and points[index + 1, 0] + points[index + 2, 0] < 2 * time:
        index += 1
    first, second = _mean_speed(points, index, pose), _mean_speed(points, index + 1, pose)
    slope = 2 * (second - first) / (points[index + 2, 0] - points[index, 0])
    return max(0.0, first + slope * (time - (points[index, 0] + points[index + 1, 0]) / 2)), slope


@kernel
def _lag(points: Array, time: float, pose: Pose) -> float:
    """How far ahead of the ego the plan is; nothing long before the plan begins, or once it has run out."""
    if not points[0, 0] - _OPENING <= time <= points[-1, 0]:
        return 0.0
    index = _segment_at(points, time)
    begin, end = points[index], points[index + 1]
    share = (time - begin[0]) / (end[0] - begin[0])
    x, y = begin[1] + share * (end[1] - begin[1]), begin[2] + share * (end[2] - begin[2])
    bow = _speed_at(points, time, pose)[1] * (time - begin[0]) * (time - end[0]) / 2
    return rotate(x - pose[0], y - pose[1], -pose[2])[0] + bow


@kernel
def _reach(points: Array, first: int, pose: Pose, own_speed: float, step: float) -> float:
    """How far ahead to aim: further for a path that is beside the car, which a near aim would make it swerve to."""
    index = 1 if first == 0 and _has_short_opening(points) else first
    direction = _direction(points, index, pose)
    beside = abs(rotate(points[index, 1] - pose[0], points[index, 2] - pose[1], -direction)[1])
    radius = max(_LEAST_RADIUS, own_speed**2 / _REJOINING)
    return max(_LEAST_REACH, own_speed * max(_REACH_TIME, 2 * step), math.sqrt(2 * beside * radius))


@kernel
def _direction(points: Array, index: int, pose: Pose) -> float:
    """Of one segment; the car's own where that has none."""
    dx, dy = points[index + 1, 1] - points[index, 1], points[index + 1, 2] - points[index, 2]
    return math.atan2(dy, dx) if norm(dx, dy) > _STILL else pose[2]


@kernel
def _has_short_opening(points: Array) -> bool:
    return len(points) > 2 and points[1, 0] <= _OPENING


@kernel
def _aim(points: Array, first: int, pose: Pose, reach: float) -> tuple[float, float]:
    """How far ahead and to the left the path, extended past its end, leaves a circle of radius `reach`."""
    aim_x = aim_y = 0.0
    for index in range(first, len(points) - 1):
        x, y = points[index, 1] - pose[0], points[index, 2] - pose[1]
        dx, dy = points[index + 1, 1] - points[index, 1], points[index + 1, 2] - points[index, 2]
        length = norm(dx, dy)
        if length > _STILL:
            nearest, miss = -(x * dx + y * dy) / length, (x * dy - y * dx) / length
            leaves = nearest + math.sqrt(max(reach**2 - miss**2, reach**2 / 4))
            aim_x, aim_y = x + leaves * dx / length, y + leaves * dy / length
            if leaves <= length:
                break
    return rotate(aim_x, aim_y, -pose[2])


@kernel
def _pursue(ahead: float, left: float, wheelbase: float, rear_axle: bool) -> float:
    """The steering angle of pure pursuit."""
    distance = norm(ahead, left)
    if rear_axle:
        return math.atan(2 * left * wheelbase / distance**2)
    # The centre slips toward the aim as the wheels turn, which does some of the steering.
    curvature = 2 * left / distance / (distance + wheelbase)
    return steering_for(curvature, wheelbase, 0.9)
