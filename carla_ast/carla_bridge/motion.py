"""An actor's state as plain numbers, in our frame."""

import math
from typing import NamedTuple

TICK = 0.05  # the longest tick, and the rate that CARLA's agents are tuned for


class Motion(NamedTuple):
    x: float
    y: float
    heading: float
    vx: float
    vy: float

    @property
    def forward_speed(self) -> float:
        return self.vx * math.cos(self.heading) + self.vy * math.sin(self.heading)

    def offset_to(self, other: "Motion") -> tuple[float, float]:
        """How far the other is ahead and to the left."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        dx, dy = other.x - self.x, other.y - self.y
        return dx * cos + dy * sin, dy * cos - dx * sin

    def coasted(self, seconds: float) -> "Motion":
        return self._replace(x=self.x + self.vx * seconds, y=self.y + self.vy * seconds)


def turn(start: float, end: float) -> float:
    return math.remainder(end - start, math.tau)


def between(start: Motion, end: Motion, share: float, duration: float) -> Motion:
    """The state part of the way through a move of steady acceleration."""
    dvx, dvy = end.vx - start.vx, end.vy - start.vy
    sag = duration * share * (1 - share) / 2
    return Motion(
        start.x + share * (end.x - start.x) - sag * dvx,
        start.y + share * (end.y - start.y) - sag * dvy,
        start.heading + share * turn(start.heading, end.heading),
        start.vx + share * dvx,
        start.vy + share * dvy,
    )
