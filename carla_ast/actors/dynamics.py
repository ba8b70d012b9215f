"""The twin's physics: one step of a pedestrian or a vehicle."""

import math

from carla_ast.actors.geometry import clip, norm, rotate, speed, wrap
from carla_ast.state import ACCELERATION, GRAVITY, HEADING, VX, VY, Array, Record, X, Y
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import FRICTION, MASS, uniform

_STILL = 1e-3  # m/s, below which a pedestrian keeps its heading
_AT_REST = 0.005  # m in a step
DRY_FRICTION = 1.0


@kernel
def grip(constants: Record, seed: int) -> float:
    """The most that the road lets the ego brake or accelerate in this episode, in m/s²."""
    if constants.min_friction == constants.max_friction:
        return constants.min_friction * GRAVITY
    return (
        constants.min_friction + uniform(seed, FRICTION, 0) * (constants.max_friction - constants.min_friction)
    ) * GRAVITY


@kernel
def cornering_grip(constants: Record, seed: int) -> float:
    """The most lateral acceleration of the ego in this episode. Where no friction is given, the road is dry."""
    return DRY_FRICTION * GRAVITY if constants.min_friction == math.inf else grip(constants, seed)


@kernel
def mass(constants: Record, seed: int) -> float:
    """The ego's mass in this episode, relative to what the planner expects."""
    if constants.min_mass == constants.max_mass:
        return constants.min_mass
    return constants.min_mass + uniform(seed, MASS, 0) * (constants.max_mass - constants.min_mass)


@kernel
def shorten(x: float, y: float, limit: float) -> tuple[float, float]:
    if x * x + y * y <= limit * limit:
        return x, y
    scale = limit / norm(x, y)
    return x * scale, y * scale


@kernel
def walk(before: Array, after: Array, body: Record, ax: float, ay: float, step: float) -> None:
    """A point mass: v' = v + a dt and x' = x + dt (v + v') / 2, with a and v' shortened to their limits."""
    ax, ay = shorten(ax, ay, body.max_acceleration)
    vx, vy = shorten(before[VX] + ax * step, before[VY] + ay * step, body.max_speed)
    after[X] = before[X] + step * (before[VX] + vx) / 2
    after[Y] = before[Y] + step * (before[VY] + vy) / 2
    after[VX], after[VY] = vx, vy
    turned = (ax != 0.0 or ay != 0.0) and abs(vx) + abs(vy) > _STILL
    after[HEADING] = math.atan2(vy, vx) if turned else before[HEADING]


@kernel
def roll(
    before: Array, after: Array, body: Record, acceleration: float, steering: float, cornering: float, step: float
) -> None:
    """A kinematic bicycle whose centre is midway between the axles. It covers dt (v + v') / 2 along an arc.

    Its wheels turn no further than gives the lateral acceleration `cornering`, so too fast for a bend it runs wide.
    """
    acceleration = clip(acceleration, -body.max_brake, body.max_acceleration)
    if body.lag > 0.0:
        acceleration += (before[ACCELERATION] - acceleration) * math.exp(-step / body.lag)
    old_speed = speed(before)
    new_speed = clip(old_speed + acceleration * step, 0.0, body.max_speed)
    chord = step * (old_speed + new_speed) / 2
    slip = turn = 0.0
    if steering != 0.0:
        lock = min(body.max_steering, math.atan2(cornering * body.wheelbase, max(old_speed, new_speed) ** 2))
        slip = math.atan(math.tan(clip(steering, -lock, lock)) / 2)
        turn = chord * math.sin(slip) / (body.wheelbase / 2)
        if turn != 0.0:
            chord *= math.sin(turn / 2) / (turn / 2)
    dx, dy = rotate(chord, 0.0, before[HEADING] + slip + turn / 2)
    after[X], after[Y] = before[X] + dx, before[Y] + dy
    after[HEADING] = wrap(before[HEADING] + turn)
    after[VX], after[VY] = rotate(new_speed, 0.0, after[HEADING] + slip)
    after[ACCELERATION] = (new_speed - old_speed) / step


@kernel
def steering_for(curvature: float, wheelbase: float, most_slip: float) -> float:
    """The steering angle that moves the centre along this curvature. `most_slip` bounds the sine of its slip angle."""
    return math.atan(2 * math.tan(math.asin(clip(curvature * wheelbase / 2, -most_slip, most_slip))))


@kernel
def steering_between(before: Array, after: Array, body: Record, asked: float, step: float) -> float:
    """The steering angle with which `roll` makes this step. At rest the wheels stand as they were `asked` to."""
    distance, turn = step * (speed(before) + speed(after)) / 2, wrap(after[HEADING] - before[HEADING])
    if distance < _AT_REST:
        return clip(asked, -body.max_steering, body.max_steering)
    if turn == 0.0:
        return 0.0
    return clip(steering_for(turn / distance, body.wheelbase, 1.0), -body.max_steering, body.max_steering)
