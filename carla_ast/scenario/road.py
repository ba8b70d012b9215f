"""The geometry of the place where a scenario plays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from carla_ast.scenario.schema import Scenario
from carla_ast.state import Array

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

_CROSSWALK_WIDTH = 4.0
_RUN_OUT = 50.0


@dataclass(frozen=True)
class Lane:
    d: float  # of its centre, in the road frame
    width: float
    oncoming: bool


@dataclass(frozen=True)
class Road:
    route: Array  # [points, 2]: the centre of the ego's lane, in the world frame
    first_s: float  # road-frame position of the route's first point
    route_d: float  # road-frame offset of the whole route
    lanes: tuple[Lane, ...]
    speed_limit: float
    crosswalks: tuple[Array, ...] = ()  # outlines, [corners, 2] in the world frame
    left_hand: bool = False  # the near kerb is on the left, so the road frame is mirrored
    walkable: "BaseGeometry | None" = None  # in the world frame; None where all ground is

    @property
    def own_lane(self) -> Lane:
        return min(self.lanes, key=lambda lane: abs(lane.d - self.route_d))


def build_road(scenario: Scenario) -> Road:
    spec = scenario.road
    own_lanes = spec.lanes - (spec.lanes // 2 if spec.oncoming_lanes is None else spec.oncoming_lanes)
    lanes = tuple(
        Lane(spec.kerb + (index + 0.5) * spec.lane_width, spec.lane_width, index >= own_lanes)
        for index in range(spec.lanes)
    )
    first = scenario.ego.start.x[0] - _RUN_OUT
    fastest = 2 * max(spec.speed_limit, scenario.ego.start.speed[1])
    last = scenario.ego.start.x[1] + fastest * scenario.duration + _RUN_OUT
    crosswalks: tuple[Array, ...] = ()
    if spec.crosswalk is not None:
        near, far = spec.kerb, spec.kerb + spec.lanes * spec.lane_width
        begin, end = spec.crosswalk - _CROSSWALK_WIDTH / 2, spec.crosswalk + _CROSSWALK_WIDTH / 2
        crosswalks = (np.array([[begin, near], [end, near], [end, far], [begin, far]]),)
    route = np.array([[first, lanes[0].d], [last, lanes[0].d]])
    return Road(route, first, lanes[0].d, lanes, spec.speed_limit, crosswalks)
