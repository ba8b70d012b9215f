"""A planner that switches between modes by the time to collision, and follows them with limited jerk."""

import math
from enum import Enum

from carla_ast.sut.contract import Scene

from ..drive import Command, Drive
from .stack import FIRM_BRAKE, Stack

_STANDOFF = 3.0  # m
_HEADWAY = 1.0  # s
_GAIN = 2.5  # 1/s, from the error in speed to the acceleration


class Mode(Enum):
    """Each with its jerk, in m/s³."""

    CRUISE = 6.0
    YIELD = 12.0
    EMERGENCY = 30.0


class StateMachine(Stack):
    def reset(self, scene: Scene) -> None:
        super().reset(scene)
        self._mode, self._acceleration = Mode.CRUISE, 0.0

    def plan(self, drive: Drive, top_speed: float) -> Command:
        speed, scene = drive.ego.speed, drive.scene
        ttc, closing = self._soonest_collision(drive)
        self._mode = self._next_mode(ttc, closing)
        wanted = max(-FIRM_BRAKE, min(1.8, _GAIN * (top_speed - speed)))
        if self._mode is Mode.EMERGENCY:
            wanted = -scene.max_brake
        elif self._mode is Mode.YIELD:
            wanted = min(wanted, -closing / (1.6 * ttc))
        change = self._mode.value * scene.time_step
        # A car that stands has no deceleration left to ease off.
        before = self._acceleration if speed > 0 else max(self._acceleration, -1.0)
        self._acceleration = max(before - change, min(before + change, wanted))
        return Command(self._acceleration)

    def _next_mode(self, ttc: float, closing: float) -> Mode:
        """A mode is left later than it is entered, so that it does not chatter."""
        if ttc < 0.5 + closing / 12 + 0.3 * (self._mode is Mode.EMERGENCY):
            return Mode.EMERGENCY
        if ttc < 1.5 + closing / 7 + 0.7 * (self._mode is not Mode.CRUISE):
            return Mode.YIELD
        return Mode.CRUISE

    def _soonest_collision(self, drive: Drive) -> tuple[float, float]:
        """The time until the ego is within its standoff of someone, and the speed at which it closes on them."""
        speed, soonest = drive.ego.speed, (math.inf, 0.0)
        for track in drive.tracks:
            if drive.is_in_the_way(track):
                room = track.gap - _STANDOFF - (0.0 if track.walks else _HEADWAY * min(speed, max(track.vs, 0.0)))
                closing = max(speed - (min(track.vs, 0.0) if track.walks else 0.85 * track.vs), 0.3)
                soonest = min(soonest, (max(room, 0.0) / closing, closing))
        return soonest
