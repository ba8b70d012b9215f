"""A road as the map that planners can ask for."""

import math

import numpy as np
import shapely

from carla_ast.maps.lane_graph import as_points
from carla_ast.maps.road_map import MapLane, Points, RoadMap
from carla_ast.scenario.road import Mapped, Road
from carla_ast.state import Array

_PAVEMENT_WIDTH = 2.0  # m, beside a scenario's own straight road
_OPEN_END = 0.1  # m around the end of a lane that leads off the map, where the edge of the road is no kerb
_DETAIL = 0.01  # m


def road_map(road: Road) -> RoadMap:
    return _from_map(road.mapped) if road.mapped else _straight(road)


def _straight(road: Road) -> RoadMap:
    first, last = road.route[:, 0]
    x = np.linspace(first, last, math.ceil(last - first) + 1)

    def line(along: Array, y: float) -> Points:
        return as_points(np.column_stack([along, np.full_like(along, y)]))

    lanes = []
    for index, lane in enumerate(road.lanes):
        way = -1 if lane.oncoming else 1
        centre, left_edge, right_edge = (line(x[::way], lane.d + side * way * lane.width / 2) for side in (0, 1, -1))
        left, right = (other if 0 <= other < len(road.lanes) else None for other in (index + way, index - way))
        lanes.append(
            MapLane(
                index, centre, left_edge, right_edge, road.speed_limit, False, int(lane.oncoming), (), (), left, right
            )
        )
    ends, (near, *_, far) = x[[0, -1]], road.lane_edges()
    return RoadMap(
        lanes=tuple(lanes),
        route=(road.lanes.index(road.own_lane),),
        kerbs=(line(ends, near), line(ends, far)),
        pavements=tuple(line(ends, y) + line(ends[::-1], y + _PAVEMENT_WIDTH) for y in (near - _PAVEMENT_WIDTH, far)),
        crosswalks=tuple(map(as_points, road.crosswalks)),
    )


def _from_map(mapped: Mapped) -> RoadMap:
    open_ends = [
        shapely.LineString([lane.left_edge[end], lane.right_edge[end]])
        for lane in mapped.lanes
        for end, links in ((0, lane.predecessors), (-1, lane.successors))
        if not links
    ]
    kerbs = shapely.line_merge(mapped.surface.boundary - shapely.union_all(open_ends).buffer(_OPEN_END))
    return RoadMap(
        lanes=mapped.lanes,
        route=mapped.route_lanes,
        kerbs=_lines(shapely.get_parts(kerbs)),
        pavements=_outlines(mapped.footways),
        crosswalks=_outlines(mapped.crosswalks),
    )


def _outlines(areas: tuple[shapely.Geometry, ...]) -> tuple[Points, ...]:
    return tuple(ring[:-1] for ring in _lines([part.exterior for area in areas for part in shapely.get_parts(area)]))


def _lines(lines: Array | list[shapely.Geometry]) -> tuple[Points, ...]:
    return tuple(as_points(shapely.get_coordinates(line.simplify(_DETAIL))) for line in lines if not line.is_empty)
