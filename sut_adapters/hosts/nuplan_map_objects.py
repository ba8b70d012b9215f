"""nuPlan's map objects, made from our lanes. All episodes share them, so every list that they give out is a new one."""

from __future__ import annotations

import math
from functools import cached_property

import pandas as pd
import shapely
from line_protocol import Message
from nuplan.common.actor_state.state_representation import Point2D, StateSE2
from nuplan.common.maps import abstract_map_objects as abstract
from nuplan.common.maps.maps_datatypes import IntersectionType, LaneConnectorType
from nuplan.common.maps.nuplan_map.polyline_map_object import NuPlanPolylineMapObject
from nuplan.common.maps.nuplan_map.utils import extract_discrete_polyline
from nuplan_route import turn_of

_SEAM = 0.05  # m: a gap this narrow between two lanes comes from rounding


class Network:
    """Where the objects find each other."""

    def __init__(self, records: list[Message]) -> None:
        self.lanes = [(LaneConnector if record["is_connector"] else Lane)(record, self) for record in records]
        sections: dict[int, list[_Edge]] = {}
        for lane in self.lanes:
            sections.setdefault(lane.record["section"], []).append(lane)
        self.roadblocks = {section: Roadblock(section, lanes, self) for section, lanes in sections.items()}
        inside = [block for block in self.roadblocks.values() if block.interior_edges[0].record["in_junction"]]
        self.intersections = [
            Intersection(index, outline, [block for block in inside if outline.intersects(block.polygon)])
            for index, outline in enumerate(_outlines([block.polygon for block in inside]))
        ]


class Polyline(NuPlanPolylineMapObject):
    def __init__(self, name: str, points: list[list[float]]) -> None:
        super().__init__(pd.Series({"fid": name, "geometry": shapely.LineString(points)}))

    @property
    def discrete_path(self) -> list[StateSE2]:
        return list(self._poses)

    @cached_property
    def _poses(self) -> list[StateSE2]:
        return extract_discrete_polyline(self.linestring)


class Area(abstract.PolygonMapObject):
    def __init__(self, name: str, polygon: shapely.Polygon) -> None:
        super().__init__(name)
        self._polygon = polygon

    @property
    def polygon(self) -> shapely.Polygon:
        return self._polygon


class _Edge(abstract.LaneGraphEdgeMapObject):
    """What lanes and lane connectors have in common."""

    def __init__(self, record: Message, network: Network) -> None:
        super().__init__(object_id("lane", record["id"]))
        self.record, self._network = record, network

    @cached_property
    def polygon(self) -> shapely.Polygon:
        return polygon_of(self.record["right_edge"] + self.record["left_edge"][::-1])

    @cached_property
    def baseline_path(self) -> Polyline:
        return Polyline(object_id("centre", self.record["id"]), self.record["centre"])

    @cached_property
    def left_boundary(self) -> Polyline:
        if neighbour := self._beside("left"):  # nuPlan knows adjacent lanes by the boundary that they share
            return neighbour.right_boundary
        return Polyline(object_id("left_edge", self.record["id"]), self.record["left_edge"])

    @cached_property
    def right_boundary(self) -> Polyline:
        return Polyline(object_id("right_edge", self.record["id"]), self.record["right_edge"])

    @property
    def speed_limit_mps(self) -> float:
        return self.record["speed_limit"]

    @property
    def incoming_edges(self) -> list[_Edge]:
        return [self._network.lanes[index] for index in self.record["predecessors"]]

    @property
    def outgoing_edges(self) -> list[_Edge]:
        return [self._network.lanes[index] for index in self.record["successors"]]

    @property
    def parallel_edges(self) -> list[_Edge]:
        return self.parent.interior_edges

    @property
    def parent(self) -> Roadblock:
        return self._network.roadblocks[self.record["section"]]

    @cached_property
    def index(self) -> int:
        """From 1 on the left."""
        neighbour = self._beside("left")
        return neighbour.index + 1 if neighbour else 1

    @property
    def stop_lines(self) -> list[abstract.StopLine]:
        return []

    def has_traffic_lights(self) -> bool:
        return False

    def get_roadblock_id(self) -> str:
        return self.parent.id

    def is_left_of(self, other: _Edge) -> bool:
        return self.is_same_roadblock(other) and self.index < other.index

    def is_right_of(self, other: _Edge) -> bool:
        return other.is_left_of(self)

    def get_width_left_right(self, point: Point2D, include_outside: bool = False) -> tuple[float, float]:
        place = shapely.Point(point.x, point.y)
        if not (include_outside or self.polygon.covers(place)):
            return math.inf, math.inf
        return self.left_boundary.linestring.distance(place), self.right_boundary.linestring.distance(place)

    def oriented_distance(self, point: Point2D) -> float:
        nearest = self.baseline_path.get_nearest_pose_from_position(point)
        dx, dy, cos, sin = (
            point.x - nearest.x,
            point.y - nearest.y,
            math.cos(nearest.heading),
            math.sin(nearest.heading),
        )
        ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
        return math.copysign(abs(ahead) + abs(left), left)

    def _beside(self, side: str) -> _Edge | None:
        lane = None if self.record[side] is None else self._network.lanes[self.record[side]]
        return lane if lane and lane.record["section"] == self.record["section"] else None


class Lane(_Edge, abstract.Lane):
    @property
    def adjacent_edges(self) -> tuple[_Edge | None, _Edge | None]:
        return self._beside("left"), self._beside("right")


class LaneConnector(_Edge, abstract.LaneConnector):
    @cached_property
    def turn_type(self) -> LaneConnectorType:
        turn = math.degrees(turn_of(self.record))
        if abs(turn) < 30:
            return LaneConnectorType.STRAIGHT
        if abs(turn) > 150:
            return LaneConnectorType.UTURN
        return LaneConnectorType.LEFT if turn > 0 else LaneConnectorType.RIGHT


class Roadblock(abstract.RoadBlockGraphEdgeMapObject):
    """Also a roadblock connector, for which nuPlan has no interface of its own."""

    def __init__(self, section: int, lanes: list[_Edge], network: Network) -> None:
        super().__init__(object_id("roadblock", section))
        self._lanes, self._network = lanes, network

    @cached_property
    def polygon(self) -> shapely.Polygon:
        polygons = [lane.polygon for lane in self._lanes]
        outlines = _outlines(polygons)
        return outlines[0] if len(outlines) == 1 else shapely.MultiPolygon(polygons).convex_hull

    @property
    def interior_edges(self) -> list[_Edge]:
        return sorted(self._lanes, key=lambda lane: lane.index)

    @property
    def incoming_edges(self) -> list[Roadblock]:
        return list(dict.fromkeys(edge.parent for lane in self._lanes for edge in lane.incoming_edges))

    @property
    def outgoing_edges(self) -> list[Roadblock]:
        return list(dict.fromkeys(edge.parent for lane in self._lanes for edge in lane.outgoing_edges))

    @property
    def parallel_edges(self) -> list[Roadblock]:
        return list(
            dict.fromkeys([self, *(block for before in self.incoming_edges for block in before.outgoing_edges)])
        )

    @property
    def children_stop_lines(self) -> list[abstract.StopLine]:
        return []

    @property
    def intersection(self) -> Intersection | None:
        return next((each for each in self._network.intersections if self in each.interior_edges), None)


class Intersection(abstract.Intersection):
    def __init__(self, index: int, polygon: shapely.Polygon, roadblocks: list[Roadblock]) -> None:
        super().__init__(object_id("intersection", index), IntersectionType.DEFAULT)
        self._polygon, self._roadblocks = polygon, roadblocks

    @property
    def polygon(self) -> shapely.Polygon:
        return self._polygon

    @property
    def interior_edges(self) -> list[Roadblock]:
        return list(self._roadblocks)

    @property
    def incoming_edges(self) -> list[_Edge]:
        before = (edge for block in self._roadblocks for lane in block.interior_edges for edge in lane.incoming_edges)
        return [edge for edge in dict.fromkeys(before) if edge.parent not in self._roadblocks]

    @property
    def is_signaled(self) -> bool:
        return False


def object_id(sort: str, index: int) -> str:
    """nuPlan's ids are numbers, and unique across the layers."""
    sorts = ("lane", "roadblock", "intersection", "crosswalks", "pavements", "centre", "left_edge", "right_edge")
    return str((1 + sorts.index(sort)) * 1_000_000 + index)


def polygon_of(outline: list[list[float]]) -> shapely.Polygon:
    polygon = shapely.Polygon(outline)
    if polygon.is_valid:
        return polygon
    # The inner edge of a tight bend may cross itself, and a lane that tapers may have no width.
    return max(_outlines([shapely.make_valid(polygon).buffer(_SEAM)]), key=lambda part: part.area)


def _outlines(polygons: list[shapely.Polygon]) -> list[shapely.Polygon]:
    """Of the separate parts of their union."""
    grown = shapely.union_all([polygon.buffer(_SEAM, join_style="mitre") for polygon in polygons])
    parts = shapely.get_parts(grown.buffer(-_SEAM, join_style="mitre"))
    return [shapely.Polygon(part.exterior) for part in parts if not part.is_empty]
