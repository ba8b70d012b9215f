"""The controller that follows a trajectory: points [n, 3] of time, x and y."""

import math

from carla_ast.actors.geometry import clip, norm, rotate, speed
from carla_ast.state import HEADING, Array, X, Y
from carla_ast.support.compiled import kernel
from carla_ast.sut.decider import KEEP_ROUTE

_CATCH_UP = 1.0  # s in which to make up a lag behind the plan
_LEAST_REACH, _REACH_TIME = 2.5, 0.4  # m and s: how far ahead it aims
_STILL = 0.01  # m: a shorter segment has no direction


@kernel
def is_trackable(points: Array) -> bool:
    for index in range(len(points)):
        finite = math.isfinite(points[index, 0] + points[index, 1] + points[index, 2])
        if not finite or (index and points[index, 0] <= points[index - 1, 0]):
            return False
    return len(points) >= 2


@kernel
def track(points: Array, age: float, ego: Array, wheelbase: float, step: float) -> tuple[float, float]:
    """Acceleration and steering, `age` seconds after the plan was made."""
    planned_speed = _speed_at(points, age + step, ego)[0]
    wanted_speed = max(0.0, planned_speed + _lag(points, age, ego) / _CATCH_UP)
    reach = max(_LEAST_REACH, speed(ego) * max(_REACH_TIME, 2 * step))
    return (wanted_speed - speed(ego)) / step, _pursue(points, _segment_at(points, age), ego, reach, wheelbase)


@kernel
def _segment_at(points: Array, time: float) -> int:
    index = 0
    while index < len(points) - 2 and points[index + 1, 0] <= time:
        index += 1
    return index


@kernel
def _mean_speed(points: Array, index: int, ego: Array) -> float:
    """Over one segment; none where that points backward, since the car does not reverse."""
    dx, dy = points[index + 1, 1] - points[index, 1], points[index + 1, 2] - points[index, 2]
    forward = rotate(dx, dy, -ego[HEADING])[0] > 0.0
    return norm(dx, dy) / (points[index + 1, 0] - points[index, 0]) if forward else 0.0


@kernel
def _speed_at(points: Array, time: float, ego: Array) -> tuple[float, float]:
    """Speed and acceleration. A segment's mean speed is that at its middle, which is exact while braking steadily."""
    if len(points) == 2:
        return _mean_speed(points, 0, ego), 0.0
    time, index = min(time, points[-1, 0]), 0
    while index < len(points) - 3 and points[index + 1, 0] + points[index + 2, 0] < 2 * time:
        index += 1
    first, second = _mean_speed(points, index, ego), _mean_speed(points, index + 1, ego)
    slope = 2 * (second - first) / (points[index + 2, 0] - points[index, 0])
    return max(0.0, first + slope * (time - (points[index, 0] + points[index + 1, 0]) / 2)), slope


@kernel
def _lag(points: Array, time: float, ego: Array) -> float:
    """How far ahead of the ego the plan is; nothing once the plan has run out."""
    if time > points[-1, 0]:
        return 0.0
    index = _segment_at(points, time)
    begin, end = points[index], points[index + 1]
    share = (time - begin[0]) / (end[0] - begin[0])
    x, y = begin[1] + share * (end[1] - begin[1]), begin[2] + share * (end[2] - begin[2])
    bow = _speed_at(points, time, ego)[1] * (time - begin[0]) * (time - end[0]) / 2
    return rotate(x - ego[X], y - ego[Y], -ego[HEADING])[0] + bow


@kernel
def _pursue(points: Array, first: int, ego: Array, reach: float, wheelbase: float) -> float:
    """Pure pursuit of where the path, extended past its end, leaves a circle of radius `reach` about the ego."""
    aim_x = aim_y = 0.0
    for index in range(first, len(points) - 1):
        x, y = points[index, 1] - ego[X], points[index, 2] - ego[Y]
        dx, dy = points[index + 1, 1] - points[index, 1], points[index + 1, 2] - points[index, 2]
        length = norm(dx, dy)
        if length > _STILL:
            nearest, miss = -(x * dx + y * dy) / length, (x * dy - y * dx) / length
            leaves = nearest + math.sqrt(max(reach**2 - miss**2, reach**2 / 4))
            aim_x, aim_y = x + leaves * dx / length, y + leaves * dy / length
            if leaves <= length:
                break
    ahead, left = rotate(aim_x, aim_y, -ego[HEADING])
    if ahead <= 0.0:
        return KEEP_ROUTE
    # The centre slips toward the aim as the wheels turn, which does some of the steering.
    distance = norm(ahead, left)
    curvature = 2 * left / distance / (distance + wheelbase)
    return math.atan(2 * math.tan(math.asin(clip(curvature * wheelbase / 2, -0.9, 0.9))))
