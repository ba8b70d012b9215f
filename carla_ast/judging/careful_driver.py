"""The careful and competent driver of UN Regulation 157, which we extend to pedestrians."""

import math

from carla_ast.actors.geometry import extents, speed
from carla_ast.state import ACCELERATION, BICYCLE, EGO, GRAVITY, VS, YAW, Array, Record, S
from carla_ast.support.compiled import kernel

REACTION_TIME = 0.4 + 0.75  # to judge the risk, then to reach the brake
RAMP_TIME = 0.6
FULL_BRAKE = 0.774 * GRAVITY
STOPPED = 0.5  # m/s
_CHECK_EVERY = 0.02  # s; the margin is then within a millimetre


@kernel
def careful_travel(initial_speed: float, elapsed: float, brake: float) -> tuple[float, float]:
    """Distance covered and speed, `elapsed` seconds after the onset."""
    elapsed = min(elapsed, time_to_slow(initial_speed, 0.0, brake))
    jerk = brake / RAMP_TIME
    ramping = min(max(elapsed - REACTION_TIME, 0.0), RAMP_TIME)
    braking = max(elapsed - REACTION_TIME - RAMP_TIME, 0.0)
    shed = jerk * ramping**2 / 2
    distance = initial_speed * elapsed - shed * (ramping / 3 + braking) - brake * braking**2 / 2
    return distance, initial_speed - shed - brake * braking


@kernel
def time_to_slow(initial_speed: float, final_speed: float, brake: float) -> float:
    excess = initial_speed - final_speed
    if excess <= 0.0:
        return 0.0
    if excess <= brake * RAMP_TIME / 2:
        return REACTION_TIME + math.sqrt(2 * excess * RAMP_TIME / brake)
    return REACTION_TIME + RAMP_TIME / 2 + excess / brake


@kernel
def travel(state: Array, body: Record, elapsed: float) -> float:
    """How far along the road an actor gets if it keeps its velocity or, if it is a braking vehicle, its braking."""
    if body.dynamics != BICYCLE or state[ACCELERATION] >= 0.0 or state[VS] <= 0.0:
        return state[VS] * elapsed
    elapsed = min(elapsed, -state[VS] / state[ACCELERATION])
    return state[VS] * elapsed + state[ACCELERATION] * elapsed**2 / 2


@kernel
def careful_margin(frames: Array, times: Array, bodies: Array, actor: int, onset: int, brake: float) -> float:
    """The least room along the road between the careful driver's bumper and the actor, until the driver has stopped.

    The driver takes over at frame `onset`. The actor follows `frames`, and beyond them goes on as `travel` says.
    """
    initial_speed, last = speed(frames[onset, EGO]), len(frames) - 1
    bumper = frames[onset, EGO, S] + bodies[EGO].half_length
    duration = time_to_slow(initial_speed, STOPPED, brake)
    margin, frame = math.inf, onset
    for check in range(math.ceil(duration / _CHECK_EVERY) + 1):
        elapsed = min(check * _CHECK_EVERY, duration)
        time = times[onset] + elapsed
        while frame < last and times[frame + 1] <= time:
            frame += 1
        state, since = frames[frame, actor], time - times[frame]
        if frame < last:
            moved = (frames[frame + 1, actor, S] - state[S]) / (times[frame + 1] - times[frame]) * since
        else:
            moved = travel(state, bodies[actor], since)
        near_edge = state[S] + moved - extents(bodies[actor], state[YAW])[0]
        margin = min(margin, near_edge - bumper - careful_travel(initial_speed, elapsed, brake)[0])
    return margin
