"""The closed-loop controller that makes CARLA's walker follow a wanted motion.

CARLA hands a walker's control to Unreal's character movement, which does not take it as a velocity. The speed is a
ceiling, to which a faster walker drops at once without turning. A slower one is pushed in proportion to the ceiling, so
that any speed takes as long to reach from rest, and friction swings its course towards the direction.
Vectors here are complex numbers, x + iy.
"""

import math
from dataclasses import dataclass

from .motion import Motion

TOP_SPEED = 40.96  # m/s, CARLA's: a higher command pushes no harder
FRICTION = 8.0  # 1/s, Unreal's default; feedback makes up for another
LONGEST_RAMP = 8.0  # s


@dataclass(frozen=True)
class WalkerResponse:
    ramp: float  # s from rest to a commanded speed

    @property
    def max_acceleration(self) -> float:
        return TOP_SPEED / self.ramp


class WalkerTracker:
    POSITION_GAIN, SPEED_GAIN = 4.0, 12.0  # 1/s
    MAX_CATCH_UP = 1.0  # m/s, so that one who was held up does not sprint
    STANDSTILL = 0.02  # m/s

    def __init__(self, response: WalkerResponse | None = None) -> None:
        """Without a measured response, the walker must be standing on the ground: its first step is measured."""
        self.response = response
        self.last_aim: complex | None = None
        self.first_command = 0.0

    def velocity(self, actual: Motion, now: Motion, then: Motion, tick: float) -> tuple[float, float]:
        """The command that takes the walker from `actual` to `then` in a tick, when it should have been at `now`."""
        moving, error = complex(actual.vx, actual.vy), complex(now.x - actual.x, now.y - actual.y)
        pull = min(self.POSITION_GAIN, self.MAX_CATCH_UP / max(abs(error), 1e-9))
        # A walker covers a whole tick at its new velocity, so that is to be the mean of the wanted ones.
        aim = complex(now.vx + then.vx, now.vy + then.vy) / 2
        last_aim, self.last_aim = aim if self.last_aim is None else self.last_aim, aim
        wanted = moving + aim - last_aim + min(self.SPEED_GAIN * tick, 1.0) * (last_aim + pull * error - moving)
        if abs(wanted) < self.STANDSTILL:
            return 0.0, 0.0
        if self.response is None and self.first_command and moving:
            self.response = WalkerResponse(min(tick * self.first_command / abs(moving), LONGEST_RAMP))
        self.first_command = self.first_command or abs(wanted)
        command = _command(moving, wanted, tick / self.response.ramp, tick) if self.response else wanted
        return command.real, command.imag


def _command(moving: complex, wanted: complex, push: float, tick: float) -> complex:
    """What comes nearest to `wanted` in one tick, in which the walker gains `push` times the commanded speed."""
    speed, course = abs(moving), wanted / abs(wanted)
    swing = min(FRICTION * tick, 1.0)
    kept = (1 - swing) * moving
    ceiling, needed = max(speed, abs(wanted)), (abs(wanted - kept) - swing * speed) / push
    if needed >= ceiling:
        return min(needed, TOP_SPEED) * (wanted - kept) / abs(wanted - kept)
    # It cannot both slow down and turn in one tick, so it does whichever is more overdue.
    if speed > abs(wanted) and abs(abs(wanted) * moving / speed - wanted) < speed - abs(wanted):
        return wanted
    aside = min(max((kept / course).imag / (swing * speed + push * ceiling), -1.0), 1.0)
    return ceiling * course * complex(math.sqrt(1 - aside**2), -aside)
