"""The careful and competent driver of UN Regulation 157, which we extend to pedestrians."""

import math

from carla_ast.compiled import kernel
from carla_ast.geometry import extents, speed
from carla_ast.state import EGO, GRAVITY, VS, YAW, Array, S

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
def careful_margin(frames: Array, times: Array, bodies: Array, actor: int, onset: int, brake: float) -> float:
    """The least room along the road between the careful driver's bumper and the actor, until the driver has stopped.

    The driver takes over at frame `onset`. The actor follows `frames`, and keeps its last velocity beyond them.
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
        state = frames[frame, actor]
        pace = state[VS]
        if frame < last:
            pace = (frames[frame + 1, actor, S] - state[S]) / (times[frame + 1] - times[frame])
        near_edge = state[S] + pace * (time - times[frame]) - extents(bodies[actor], state[YAW])[0]
        margin = min(margin, near_edge - bumper - careful_travel(initial_speed, elapsed, brake)[0])
    return margin
