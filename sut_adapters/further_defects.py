"""Six planted defects of other sorts, written after the default search's design had settled."""

import numpy as np

from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.sut.batched import MOST_SLOTS
from carla_ast.sut.contract import Observations

from .sound import MARGIN, Sighting, Sound


class Remembering(Sound):
    """Adds up, for each actor, the seconds in which something was true of it."""

    _seconds = np.zeros((0, 0))

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        super().reset_batch(world, slots, seeds)
        if not self._seconds.size:
            self._seconds = np.zeros((MOST_SLOTS, world.actors - 1))
        self._seconds[slots] = 0.0

    def seconds_of(self, happening: Array, seen: Observations) -> Array:
        self._seconds[seen.slots] += happening * self.world.scenario.step
        return self._seconds[seen.slots]


class WrittenOff(Remembering):
    """Memory: whoever has stood for a second and a half is taken for street furniture from then on."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return self.seconds_of(sighting.speed < 0.1, seen) >= 1.5


class TurnedAway(Remembering):
    """Memory: whoever has walked away from the lane for a second is trusted to stay out of it."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        outside = sighting.clearance > -MARGIN
        leaving = outside & (sighting.across * np.sign(sighting.offset) > 0.5)
        return (self.seconds_of(leaving, seen) >= 0.99) & outside


class DutyCycle(Sound):
    """Timing: it stalls for the last 0.8 s of every 2.4."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (seen.times % 2.4 > 1.5)[:, None]


class ShortSight(Sound):
    """A threshold: it sees no further than 14 m."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return sighting.gap > 14


class Creep(Sound):
    """A threshold: below 2 m/s it expects whoever is walking to get out of the way."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (sighting.ego_speed < 2) & (sighting.speed > 1)


class Diagonal(Sound):
    """A rare combination: someone who comes toward it and back toward the near kerb, while it drives fairly fast."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (sighting.along < -0.7) & (sighting.across < -0.7) & (sighting.ego_speed > 5)
