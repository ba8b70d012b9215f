"""Plane geometry of bodies: separation, swept contact and lines of sight."""

import math

from carla_ast.state import BOX, DISC, EGO, HEADING, VX, VY, Array, Record, X, Y
from carla_ast.support.compiled import kernel

NO_CONTACT = 2.0  # any fraction of a step above 1
_TOUCHING = 1e-9
_MOST_ADVANCES = 200


@kernel
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def wrap(angle: float) -> float:
    return angle - 2.0 * math.pi * math.floor(angle / (2.0 * math.pi) + 0.5)


@kernel
def speed(state: Array) -> float:
    return norm(state[VX], state[VY])


@kernel
def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    if angle == 0.0:
        return x, y
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


@kernel
def extents(body: Record, angle: float) -> tuple[float, float]:
    """Half the body's size along and across an axis from which it is turned by `angle`."""
    if body.shape == DISC:
        return body.radius, body.radius
    cos, sin = rotate(1.0, 0.0, angle)
    cos, sin = abs(cos), abs(sin)
    return body.half_length * cos + body.half_width * sin, body.half_length * sin + body.half_width * cos


@kernel
def _beyond_faces(
    x: float, y: float, box: Record, heading: float, other: Record, other_heading: float
) -> tuple[float, float, float]:
    x, y = rotate(x, y, -heading)
    along, across = extents(other, other_heading - heading)
    ahead, aside = abs(x) - box.half_length, abs(y) - box.half_width
    if other.shape == DISC and ahead > 0.0 and aside > 0.0:
        corner = norm(ahead, aside)
        gap, nx, ny = corner - other.radius, ahead / corner, aside / corner
    elif ahead - along > aside - across:
        gap, nx, ny = ahead - along, 1.0, 0.0
    else:
        gap, nx, ny = aside - across, 0.0, 1.0
    nx, ny = rotate(math.copysign(nx, x), math.copysign(ny, y), heading)
    return gap, nx, ny


@kernel
def separation(
    x: float, y: float, box: Record, heading: float, other: Record, other_heading: float
) -> tuple[float, float, float]:
    """The gap between a box at the origin and a body at (x, y), and the unit axis from the box along which it lies.

    Negative when they overlap. Exact for a disc; for two boxes it is the widest gap along a face's normal.
    """
    gap, nx, ny = _beyond_faces(x, y, box, heading, other, other_heading)
    if other.shape == BOX:
        other_gap, mx, my = _beyond_faces(-x, -y, other, other_heading, box, heading)
        if other_gap > gap:
            return other_gap, -mx, -my
    return gap, nx, ny


@kernel
def sweep(before: Array, after: Array, bodies: Array, first: int, second: int) -> float:
    """The fraction of a step at which the box `first` touches `second`, both moving linearly; else NO_CONTACT.

    Conservative advancement: each advance is the time in which the gap could close at the fastest, so nothing tunnels.
    """
    box, other = bodies[first], bodies[second]
    x, y = before[second, X] - before[first, X], before[second, Y] - before[first, Y]
    dx, dy = after[second, X] - after[first, X] - x, after[second, Y] - after[first, Y] - y
    box_reach, other_reach = box.half_length + box.half_width, other.half_length + other.half_width
    reach = box_reach + other_reach + other.radius
    if abs(x) - abs(dx) > reach or abs(y) - abs(dy) > reach:
        return NO_CONTACT
    turn = wrap(after[first, HEADING] - before[first, HEADING])
    other_turn = wrap(after[second, HEADING] - before[second, HEADING])
    swing = abs(turn) * box_reach + abs(other_turn) * other_reach
    fraction = 0.0
    for _ in range(_MOST_ADVANCES):
        heading = before[first, HEADING] + fraction * turn
        other_heading = before[second, HEADING] + fraction * other_turn
        gap, nx, ny = separation(x + fraction * dx, y + fraction * dy, box, heading, other, other_heading)
        if gap <= _TOUCHING:
            break
        closing = swing - nx * dx - ny * dy
        if closing * (1.0 - fraction) < gap:
            return NO_CONTACT
        fraction += gap / closing
    return fraction


@kernel
def _span_inside(start: float, change: float, half_size: float) -> tuple[float, float]:
    if change == 0.0:
        return (0.0, 1.0) if abs(start) < half_size else (1.0, 0.0)
    one, two = (-half_size - start) / change, (half_size - start) / change
    return min(one, two), max(one, two)


@kernel
def is_visible(frame: Array, bodies: Array, actor: int) -> bool:
    """Whether no vehicle or obstacle hides the actor. They themselves are large enough always to be seen."""
    if not bodies[actor].vulnerable:
        return True
    for other in range(1, len(bodies)):  # noqa: SIM110, since numba compiles no generator
        if hides(frame, bodies, other, actor):
            return False
    return True


@kernel
def hides(frame: Array, bodies: Array, other: int, actor: int) -> bool:
    """Whether `other` is a box that stands between the ego's centre and the actor's."""
    if bodies[other].vulnerable:
        return False
    back = -frame[other, HEADING]
    x, y = rotate(frame[EGO, X] - frame[other, X], frame[EGO, Y] - frame[other, Y], back)
    dx, dy = rotate(frame[actor, X] - frame[EGO, X], frame[actor, Y] - frame[EGO, Y], back)
    enter_x, leave_x = _span_inside(x, dx, bodies[other].half_length)
    enter_y, leave_y = _span_inside(y, dy, bodies[other].half_width)
    return max(enter_x, enter_y, 0.0) < min(leave_x, leave_y, 1.0)
