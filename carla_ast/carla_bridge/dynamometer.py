"""Measures how a car or a walker answers its controls, on the spot: CARLA documents neither."""

import math
import statistics
from typing import Any

import numpy as np

from .actors import Actor, Cast
from .motion import Motion, turn
from .plan import CarlaFault
from .tracking import PEDAL_LEVELS, CarResponse
from .walking import LONGEST_RAMP, WalkerResponse

SPEEDS = (3.0, 9.0, 15.0, 28.0)
HOLD_TIME = 1.2  # s for each position of a pedal
GENTLE_STEER = 4.0  # over the speed squared, a steer that pulls about 1.5 m/s² sideways
LONGEST_LAG = 0.4  # s; leading anything slower would only shake the pedals


def measure_car(cast: Cast, car: Actor, place: Motion) -> CarResponse:
    """Hold the car at a speed and press a pedal: what it gains in each tick is its acceleration there."""
    coasting, push, braking, throttle_lags, brake_lags, steer_lags = [], [], [], [], [], []
    for speed in SPEEDS:
        rolling = place._replace(vx=speed * math.cos(place.heading), vy=speed * math.sin(place.heading))
        gear = car.gear_for(speed)  # held, since a change would leave half a second with no drive

        def hold(throttle: float, brake: float, rolling: Motion = rolling, gear: int = gear) -> list[float]:
            motions = _hold(cast, car, rolling, car.drive(throttle, brake, 0.0, gear))
            return [(motion.forward_speed - rolling.forward_speed) / cast.tick for motion in motions]

        free = _steady(hold(0.0, 0.0))
        brakes = [hold(0.0, level) for level in PEDAL_LEVELS[1:]]
        hold(0.0, 0.0)
        throttles = [hold(level, 0.0) for level in PEDAL_LEVELS[1:]]
        coasting.append(free)
        push.append(_rising([_steady(trace) - free for trace in throttles]))
        braking.append(_rising([free - _steady(trace) for trace in brakes]))
        throttle_lags.append(_lag(throttles[1], _steady(throttles[0]), cast.tick))
        brake_lags.append(_lag(brakes[1], _steady(brakes[0]), cast.tick))
        motions = _hold(cast, car, rolling, car.drive(0.0, 0.0, GENTLE_STEER / speed**2, gear))
        steer_lags.append(
            _lag([speed * turn(place.heading, one.heading) / cast.tick for one in motions], 0.0, cast.tick)
        )
    if min(push[0][-1], braking[0][-1]) < 0.5:
        raise CarlaFault(f"a {car.carla.type_id} does not answer its pedals at x = {place.x:.1f}, y = {place.y:.1f}.")
    wheels, curve = car.physics.wheels, car.physics.steering_curve
    shares = np.interp(3.6 * np.array(SPEEDS), [point.x for point in curve], [point.y for point in curve])
    return CarResponse(
        speeds=list(SPEEDS),
        coasting=coasting,
        push=push,
        braking=braking,
        throttle_lag=statistics.median(throttle_lags),
        brake_lag=statistics.median(brake_lags),
        steer_lag=statistics.median(steer_lags),
        wheelbase=wheels[0].position.distance(wheels[-2].position) / 100,
        lock=(math.radians(wheels[0].max_steer_angle) * shares).tolist(),
    )


def measure_walker(cast: Cast, walker: Actor, place: Motion) -> WalkerResponse:
    stroll = walker.walk(math.cos(place.heading), math.sin(place.heading))
    speeds = [math.hypot(motion.vx, motion.vy) for motion in _hold(cast, walker, place, stroll)]
    if speeds[-1] < HOLD_TIME / LONGEST_RAMP:
        raise CarlaFault(
            f"a walker told to go at 1 m/s made {speeds[-1]:.2f} m/s at x = {place.x:.1f}, y = {place.y:.1f}."
        )
    return WalkerResponse(ramp=cast.tick / float(np.diff(speeds, prepend=0.0).max()))


def _hold(cast: Cast, actor: Actor, motion: Motion, control: Any) -> list[Motion]:
    ticks = range(round(HOLD_TIME / cast.tick))
    return [actor.read(cast.server.tick([*actor.arrive(motion, cast.tick), control])) for _ in ticks]


def _steady(trace: list[float]) -> float:
    return statistics.median(trace[-len(trace) // 3 :])


def _lag(trace: list[float], before: float, tick: float) -> float:
    """The area between a step and the answer to it is a first-order system's time constant."""
    after = _steady(trace)
    if abs(after - before) < 0.05:
        return 0.0
    return min(max(tick * sum((after - value) / (after - before) for value in trace), 0.0), LONGEST_LAG)


def _rising(effects: list[float]) -> list[float]:
    """From zero and strictly rising, so that it can be inverted."""
    return (np.maximum.accumulate([0.0, *effects]) + 1e-3 * np.array(PEDAL_LEVELS)).tolist()
