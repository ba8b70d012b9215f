"""The sound planner, each time with one planted defect that makes it overlook some hazards."""

from carla_ast.state import Array
from carla_ast.sut.contract import Observations

from .sound import MARGIN, Sighting, Sound


class NearSideOnly(Sound):
    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (sighting.offset > 0) & (sighting.clearance > -MARGIN)


class StaticFilter(Sound):
    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return sighting.speed < 0.1


class FastFilter(Sound):
    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return sighting.speed > 2.5


class Late(Sound):
    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return sighting.age < 1.9


class Parallel(Sound):
    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (sighting.clearance > -MARGIN) & (sighting.along > 0.8) & (sighting.ego_speed > 6)
