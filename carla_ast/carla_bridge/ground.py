"""The scenario's route on CARLA's map, and how high the ground is beside it."""

import math

import carla

from . import frames
from .motion import Motion


class Ground:
    def __init__(self, road_map: carla.Map, route: list[tuple[float, float, float]]) -> None:
        """`route` (x, y, height) tells a bridge from the road below it."""
        self.map, self.route = road_map, route

    def height(self, x: float, y: float) -> float:
        *_, level = self.route[self._nearest(x, y)]
        return self.map.get_waypoint(frames.to_location(x, y, level), True, carla.LaneType.Any).transform.location.z

    def route_from(self, start: Motion) -> list[carla.Location]:
        """From the start, through the route's points ahead of it."""
        ahead = self.route[self._nearest(start.x, start.y) + 1 :]
        return [frames.to_location(*point) for point in [(start.x, start.y, self.height(start.x, start.y)), *ahead]]

    def _nearest(self, x: float, y: float) -> int:
        return min(range(len(self.route)), key=lambda index: math.dist(self.route[index][:2], (x, y)))
