"""The geometry of the place where a scenario plays."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from carla_ast.maps.road_map import MapLane
from carla_ast.scenario.schema import Scenario
from carla_ast.state import Array

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

_CROSSWALK_WIDTH = 4.0
_RUN_OUT = 50.0
_SEAM = 0.25  # m: half the widest gap between two lanes that is still road


@dataclass(frozen=True)
class Lane:
    d: float  # of its centre, in the road frame
    width: float
    oncoming: bool

    @property
    def edges(self) -> tuple[float, float]:
        return self.d - self.width / 2, self.d + self.width / 2


@dataclass(frozen=True)
class Mapped:
    """What a road has only if it comes from a map."""

    opendrive: str = field(repr=False)
    town: str | None
    s: Array  # [points]: the road-frame position of each of the route's points
    heights: Array  # [points]
    in_junction: Array  # bool [points]
    speed_limits: Array  # [points]: the site's, where the map gives none
    carriageway: "tuple[BaseGeometry, ...]" = field(repr=False)  # the driving lanes near the route, on its level
    oncoming: "tuple[BaseGeometry, ...]" = field(repr=False)  # those beside the route that run the other way
    lanes: tuple[MapLane, ...] = field(repr=False)  # near the route, as are the footways and the crosswalks
    route_lanes: tuple[int, ...]
    footways: "tuple[BaseGeometry, ...]" = field(repr=False)
    crosswalks: "tuple[BaseGeometry, ...]" = field(repr=False)
    on_verge: bool = False  # pedestrians start beside the map's lanes, on ground that it does not describe

    @functools.cached_property
    def surface(self) -> "BaseGeometry":
        """The carriageway as one shape."""
        import shapely

        return shapely.union_all(self.carriageway).buffer(_SEAM, quad_segs=2).buffer(-_SEAM, quad_segs=2)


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
    mapped: Mapped | None = None  # None on a scenario's own straight road

    @property
    def own_lane(self) -> Lane:
        return min(self.lanes, key=lambda lane: abs(lane.d - self.route_d))

    def lane_edges(self, own_way: bool = False) -> list[float]:
        """From the near kerb outward: of all lanes, or of those that run the ego's way."""
        return sorted({edge for lane in self.lanes if not (own_way and lane.oncoming) for edge in lane.edges})

    @functools.cached_property
    def crosswalk_spans(self) -> Array:
        """[crosswalks, 2]: the s at which the route enters and leaves each."""
        if not self.crosswalks:
            return np.zeros((0, 2))
        import shapely

        route, spans = shapely.LineString(self.route), []
        for outline in (shapely.MultiPoint(corners).convex_hull for corners in self.crosswalks):
            crossed = route & outline if route.intersects(outline) else outline
            along = shapely.line_locate_point(route, shapely.points(shapely.get_coordinates(crossed)))
            spans.append((along.min(), along.max()))
        return self.first_s + np.array(spans)

    def speed_limit_at(self, s: Array) -> Array:
        """The limit that holds there, where `speed_limit` is the site's."""
        if not self.mapped:
            return np.full_like(s, self.speed_limit)
        limits: Array = self.mapped.speed_limits[np.searchsorted(self.mapped.s[1:], s, side="right")]
        return limits

    def height_at(self, s: Array) -> Array:
        return np.interp(s, self.mapped.s, self.mapped.heights) if self.mapped else np.zeros_like(s)


def stretch_needed(scenario: Scenario) -> tuple[float, float]:
    """The range of x that the route is to cover."""
    fastest = 2 * max(scenario.road.speed_limit, scenario.ego.start.speed[1])
    return scenario.ego.start.x[0] - _RUN_OUT, scenario.ego.start.x[1] + fastest * scenario.duration + _RUN_OUT


def straight_road(scenario: Scenario) -> Road:
    spec = scenario.road
    lanes = tuple(
        Lane(spec.kerb + (index + 0.5) * spec.lane_width, spec.lane_width, index >= spec.own_lanes)
        for index in range(spec.lanes)
    )
    first, last = stretch_needed(scenario)
    crosswalks: tuple[Array, ...] = ()
    if spec.crosswalk is not None:
        near, far = spec.kerb, spec.kerb + spec.lanes * spec.lane_width
        begin, end = spec.crosswalk - _CROSSWALK_WIDTH / 2, spec.crosswalk + _CROSSWALK_WIDTH / 2
        crosswalks = (np.array([[begin, near], [end, near], [end, far], [begin, far]]),)
    route_d = lanes[spec.ego_lane].d
    return Road(np.array([[first, route_d], [last, route_d]]), first, route_d, lanes, spec.speed_limit, crosswalks)
