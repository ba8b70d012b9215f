"""The closed-loop controller that makes CARLA's car follow a wanted motion."""

import math
from dataclasses import dataclass

import numpy as np

from .motion import Motion, turn

PEDAL_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class CarResponse:
    """How a car answers its controls. Accelerations are in m/s², with a row for each of `speeds`."""

    speeds: list[float]
    coasting: list[float]
    push: list[list[float]]  # above coasting, at each of PEDAL_LEVELS of throttle
    braking: list[list[float]]  # below coasting, likewise
    throttle_lag: float
    brake_lag: float
    steer_lag: float  # until it turns
    wheelbase: float
    lock: list[float]  # the front wheels' angle in radians at full steer


class _Pedal:
    """A pedal's effect in m/s², modelled as a first-order lag so that it can be led."""

    HORIZON = 0.05

    def __init__(self, lag: float) -> None:
        self.lag = max(lag, 1e-3)
        self.left_over = math.exp(-self.HORIZON / self.lag)
        self.effect = 0.0

    def released(self) -> float:
        return self.effect * self.left_over

    def press(self, wanted: float, curve: list[float], tick: float) -> tuple[float, float]:
        """The pedal's position, and its mean effect over the coming tick."""
        aim = min(max((wanted - self.released()) / (1 - self.left_over), 0.0), curve[-1])
        change = (aim - self.effect) * (1 - math.exp(-tick / self.lag))
        self.effect += change
        return float(np.interp(aim, curve, PEDAL_LEVELS)), aim - change * self.lag / tick


class CarTracker:
    """Pedals from the measured response, corrected by feedback and by an estimate of what that response leaves out."""

    SPEED_GAIN, POSITION_GAIN = 5.0, 6.0  # 1/s, 1/s²
    HEADING_GAIN, OFFSET_GAIN = 3.0, 2.0  # 1/s, 1/s²
    OBSERVER_LAG, MAX_SURPRISE = 0.4, 3.0  # s, m/s²
    STEER_HORIZON = 0.1  # s in which the lead is to make up for the lag
    STANDSTILL = 0.02  # m/s

    def __init__(self, response: CarResponse) -> None:
        self.response = response
        self.engine, self.brakes = _Pedal(response.throttle_lag), _Pedal(response.brake_lag)
        self.table = np.column_stack([response.coasting, response.lock, response.push, response.braking]).tolist()
        self.unexplained = self.steered = 0.0
        self.expected_speed: float | None = None

    def controls(self, actual: Motion, now: Motion, then: Motion, tick: float) -> tuple[float, float, float]:
        """Throttle, brake and steer (left is positive), with the arguments of `WalkerTracker.velocity`."""
        speed = actual.forward_speed
        coasting, lock, *curves = self._row(speed)
        ahead, _ = actual.offset_to(now)
        if self.expected_speed is not None and speed > 0.5:
            surprise = (speed - self.expected_speed) / tick
            self.unexplained += min(max(surprise, -self.MAX_SURPRISE), self.MAX_SURPRISE) * tick / self.OBSERVER_LAG
        wanted = (then.forward_speed - now.forward_speed) / tick
        wanted += self.SPEED_GAIN * (now.forward_speed - speed) + self.POSITION_GAIN * ahead
        if then.forward_speed < self.STANDSTILL:
            wanted = min(wanted, -1.0)
        drift = coasting + self.unexplained
        spare = wanted - drift - self.engine.released() + self.brakes.released()
        levels = len(PEDAL_LEVELS)
        throttle, push = self.engine.press(self.engine.released() + spare, curves[:levels], tick)
        brake, braking = self.brakes.press(self.brakes.released() - spare, curves[levels:], tick)
        self.expected_speed = speed + tick * (drift + push - braking)
        return throttle, brake, self._steer(actual, now, then, tick, lock)

    def _steer(self, actual: Motion, now: Motion, then: Motion, tick: float, lock: float) -> float:
        speed, (_, left) = actual.forward_speed, actual.offset_to(now)
        course = math.atan2(now.vy, now.vx) if now.forward_speed > 1.0 else now.heading
        actual_course = math.atan2(actual.vy, actual.vx) if speed > 1.0 else actual.heading
        misalignment = (turn(actual.heading, now.heading) + turn(actual_course, course)) / 2
        yaw_rate = turn(now.heading, then.heading) / tick
        yaw_rate += self.HEADING_GAIN * misalignment + self.OFFSET_GAIN * left / max(speed, 3.0)
        wanted = math.atan(self.response.wheelbase * yaw_rate / max(speed, 1.0)) / lock
        lag = max(self.response.steer_lag, 1e-3)
        steer = min(max(self.steered + (wanted - self.steered) / -math.expm1(-self.STEER_HORIZON / lag), -1.0), 1.0)
        self.steered -= (steer - self.steered) * math.expm1(-tick / lag)
        return steer

    def _row(self, speed: float) -> list[float]:
        place = float(np.interp(speed, self.response.speeds, range(len(self.table))))
        below = min(int(place), len(self.table) - 2)
        share = place - below
        return [low + share * (high - low) for low, high in zip(*self.table[below : below + 2], strict=True)]
