"""The careful and competent driver of UN Regulation 157, which we extend to pedestrians.

From the onset it holds its speed, then coasts until its reaction time is over, then ramps up to its full braking.
"""

import math
from typing import NamedTuple

from carla_ast.actors.dynamics import grip
from carla_ast.actors.geometry import clip, extents, speed
from carla_ast.state import ACCELERATION, BICYCLE, EGO, VS, YAW, Array, Record, S, Stage
from carla_ast.support.compiled import kernel

STOPPED = 0.5  # m/s
_CHECK_EVERY = 0.02  # s; the margin is then within a millimetre
_GRACE = 1.0 - 1e-9  # s
_STILL_SLOWING = 0.1  # m/s lost in the last second


class CarefulDriver(NamedTuple):
    holding_time: float
    coasting_time: float
    coasting: float  # m/s²
    jerk: float
    brake: float


@kernel
def careful_driver(stage: Stage, seed: int) -> CarefulDriver:
    """In one episode. It brakes no harder than this car can on this road."""
    given = stage.constants[0]
    brake = min(given.brake, stage.bodies[EGO].max_brake, grip(given, seed))
    holding = min(given.risk_time, given.reaction_time)
    return CarefulDriver(
        holding, given.reaction_time - holding, min(given.coasting, brake), brake / given.ramp_time, brake
    )


@kernel
def careful_travel(driver: CarefulDriver, initial_speed: float, elapsed: float) -> tuple[float, float]:
    """Distance covered and speed, `elapsed` seconds after the onset."""
    elapsed = min(elapsed, time_to_slow(driver, initial_speed, 0.0))
    ramp_time = (driver.brake - driver.coasting) / driver.jerk
    coasted = max(elapsed - driver.holding_time, 0.0)  # coasting's share of the deceleration lasts to the end
    ramping = clip(coasted - driver.coasting_time, 0.0, ramp_time)
    braking = max(coasted - driver.coasting_time - ramp_time, 0.0)
    shed, added = driver.jerk * ramping**2 / 2, driver.brake - driver.coasting
    lost = driver.coasting * coasted**2 / 2 + shed * (ramping / 3 + braking) + added * braking**2 / 2
    return initial_speed * elapsed - lost, initial_speed - driver.coasting * coasted - shed - added * braking


@kernel
def time_to_slow(driver: CarefulDriver, initial_speed: float, final_speed: float) -> float:
    excess = initial_speed - final_speed
    if excess <= 0.0:
        return 0.0
    if excess <= driver.coasting * driver.coasting_time:
        return driver.holding_time + excess / driver.coasting
    excess -= driver.coasting * driver.coasting_time
    reaction_time = driver.holding_time + driver.coasting_time
    reached = min(math.sqrt(driver.coasting**2 + 2 * driver.jerk * excess), driver.brake)  # its hardest braking
    on_ramp = (reached**2 - driver.coasting**2) / (2 * driver.jerk)
    return reaction_time + (reached - driver.coasting) / driver.jerk + (excess - on_ramp) / driver.brake


@kernel
def stopping_distance(driver: CarefulDriver, initial_speed: float) -> float:
    return careful_travel(driver, initial_speed, math.inf)[0]


@kernel
def travel(state: Array, body: Record, elapsed: float) -> float:
    """How far along the road an actor gets if it keeps its velocity or, if it is a braking vehicle, its braking."""
    if body.dynamics != BICYCLE or state[ACCELERATION] >= 0.0 or state[VS] <= 0.0:
        return state[VS] * elapsed
    elapsed = min(elapsed, -state[VS] / state[ACCELERATION])
    return state[VS] * elapsed + state[ACCELERATION] * elapsed**2 / 2


@kernel
def take_over(
    driver: CarefulDriver,
    frames: Array,
    times: Array,
    bodies: Array,
    actor: int,
    onset: int,
    initial_speed: float,
    final_speed: float,
) -> tuple[float, float]:
    """The least room along the road between the driver's bumper and the actor, and its speed if that runs out.

    The driver takes the ego's place at frame `onset`, and is followed until it is down to `final_speed`. The actor
    follows `frames`, and beyond them goes on as `travel` says.
    """
    bumper, last = frames[onset, EGO, S] + bodies[EGO].half_length, len(frames) - 1
    duration = time_to_slow(driver, initial_speed, final_speed)
    margin, impact_speed, frame = math.inf, 0.0, onset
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
        distance, own_speed = careful_travel(driver, initial_speed, elapsed)
        margin = min(margin, state[S] + moved - extents(bodies[actor], state[YAW])[0] - bumper - distance)
        if margin > 0.0 or check == 0:
            impact_speed = own_speed  # the last before the contact, which errs in the planner's favour
    return margin, impact_speed if margin <= 0.0 else 0.0


@kernel
def is_slowing_from_start(frames: Array, times: Array, frame: int, rate: float) -> bool:
    """Whether the ego has lost `rate` m/s for each second so far, and is still losing speed.

    It is given a second to show that. In an episode that ends sooner, it need only not have sped up.
    """
    while frame < len(frames) - 1 and times[frame] < _GRACE:
        frame += 1
    own_speed, earlier = speed(frames[frame, EGO]), frame
    if times[frame] < _GRACE:
        return own_speed <= speed(frames[0, EGO]) + _STILL_SLOWING
    while times[frame] - times[earlier] < _GRACE:
        earlier -= 1
    return own_speed < min(speed(frames[0, EGO]) - rate * times[frame], speed(frames[earlier, EGO]) - _STILL_SLOWING)
