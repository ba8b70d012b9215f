"""A map as lanes that lead into each other, with its crosswalks."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from carla_ast.errors import InputError
from carla_ast.maps.crosswalks import read_crosswalks
from carla_ast.maps.document import Document, Element
from carla_ast.maps.geometry import evaluate
from carla_ast.state import Array

SAMPLE_STEP = 1.0
# CARLA looks a lane section up by s in single precision, so samples keep this far from its ends.
SECTION_MARGIN = 0.01
JOIN_DISTANCE = 0.5
MAX_FORKS = 100
JOIN_ANGLE = math.radians(30)
DRIVING_TYPES = {"driving", "entry", "exit", "onramp", "offramp", "connectingramp", "bidirectional", "sliplane"}
FOOTWAY_TYPES = {"sidewalk", "walking"}
METRES_PER_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


@dataclass(eq=False)
class Strip:
    """One lane of one lane section. Its arrays run in the direction of travel."""

    road: str
    lane: int
    type: str
    in_junction: bool
    on_motorway: bool
    left_hand: bool
    speed_limit: float | None
    centre: Array = field(repr=False)  # (n, 3)
    heading: Array = field(repr=False)
    width: Array = field(repr=False)
    section: list["Strip"] = field(repr=False)
    successors: list["Strip"] = field(default_factory=list, repr=False)
    predecessors: list["Strip"] = field(default_factory=list, repr=False)

    @property
    def is_driving(self) -> bool:
        return self.type in DRIVING_TYPES

    @property
    def is_footway(self) -> bool:
        return self.type in FOOTWAY_TYPES

    @cached_property
    def line(self) -> shapely.LineString:
        return shapely.LineString(self.centre[:, :2])

    @cached_property
    def length(self) -> float:
        return float(self.line.length)

    @cached_property
    def turn(self) -> float:
        """The change of heading from start to end, positive to the left."""
        heading = np.unwrap(self.heading)
        return float(heading[-1] - heading[0])

    def edge(self) -> Array:
        """The outline: up the left side and back down the right."""
        half = np.column_stack([-np.sin(self.heading), np.cos(self.heading)]) * self.width[:, None] / 2
        return np.vstack([self.centre[:, :2] + half, (self.centre[:, :2] - half)[::-1]])

    @cached_property
    def area(self) -> shapely.Geometry:
        return shapely.make_valid(shapely.Polygon(self.edge()), method="structure", keep_collapsed=False)


@dataclass(frozen=True)
class MappedCrosswalk:
    outline: shapely.Geometry
    height: float


@dataclass(frozen=True)
class RoadNetwork:
    document: Document
    strips: list[Strip]
    crosswalks: list[MappedCrosswalk]

    @cached_property
    def _index(self) -> shapely.STRtree:
        return shapely.STRtree([strip.line for strip in self.strips])

    def strips_near(self, geometry: shapely.Geometry, distance: float) -> list[Strip]:
        found = self._index.query(geometry, predicate="dwithin", distance=distance)
        return [self.strips[index] for index in sorted(found)]


def build_network(document: Document) -> RoadNetwork:
    roads = document.root.findall("road")
    lanes = [(index, *lane) for index, road in enumerate(roads) for lane in _lanes(document, road)]
    crosswalks = list(read_crosswalks(document))
    queries = [_queries(index, document.number(lane, "id"), s) for index, lane, s in lanes]
    for crosswalk in crosswalks:
        length = document.number(roads[crosswalk.road], "length")
        queries.append(_queries(crosswalk.road, 0, crosswalk.corners[:, 0].clip(0, max(0, length - SECTION_MARGIN))))
    if not lanes:
        return RoadNetwork(document, [], [])
    poses = np.split(evaluate(document, np.vstack(queries)), np.cumsum([len(rows) for rows in queries]))

    strips = []
    sections: dict[Element, list[Strip]] = {}
    for (index, lane, s), lane_poses in zip(lanes, poses, strict=False):
        section = sections.setdefault(next(lane.iterancestors("laneSection")), [])
        strips.append(_strip(document, roads[index], lane, s[0], lane_poses, section))
        section.append(strips[-1])
    _join(document, [strip for strip in strips if strip.is_driving])
    mapped = [
        MappedCrosswalk(crosswalk.outline(centre), float(centre[:, 2].mean()))
        for crosswalk, centre in zip(crosswalks, poses[len(lanes) :], strict=False)
    ]
    return RoadNetwork(document, strips, [crosswalk for crosswalk in mapped if not crosswalk.outline.is_empty])


def _queries(road: int, lane: float, s: Array) -> Array:
    return np.column_stack([np.full_like(s, road), np.full_like(s, lane), s])


def _lanes(document: Document, road: Element) -> list[tuple[Element, Array]]:
    """Each lane that has a width, with the values of s at which to sample it."""
    sections = road.findall("lanes/laneSection")
    starts = [document.number(section, "s") for section in sections]
    lanes = []
    for section, start, end in zip(sections, starts, [*starts[1:], document.number(road, "length")], strict=True):
        if end - start > 3 * SECTION_MARGIN:
            s = np.linspace(start + SECTION_MARGIN, end - SECTION_MARGIN, math.ceil((end - start) / SAMPLE_STEP) + 1)
            lanes += [(lane, s) for lane in section.xpath("left/lane[width] | right/lane[width]")]
    return lanes


def _strip(document: Document, road: Element, lane: Element, s: float, poses: Array, section: list[Strip]) -> Strip:
    lane_id = int(document.number(lane, "id"))
    left_hand = road.get("rule", "").upper() == "LHT"
    if (lane_id > 0) != left_hand:
        poses = poses[::-1] + np.array([0, 0, 0, np.pi, 0])
    road_types = [record for record in road.iterfind("type") if document.number(record, "s", 0.0) <= s]
    limits = lane.findall("speed") + [limit for record in road_types[-1:] for limit in record.iterfind("speed")]
    return Strip(
        road=road.get("id", ""),
        lane=lane_id,
        type=lane.get("type", "none").lower(),
        in_junction=road.get("junction", "-1") not in ("-1", ""),
        on_motorway=bool(road_types) and road_types[-1].get("type") == "motorway",
        left_hand=left_hand,
        speed_limit=_speed(document, limits[0]) if limits else None,
        centre=poses[:, :3],
        heading=poses[:, 3],
        width=poses[:, 4].clip(0),
        section=section,
    )


def _speed(document: Document, limit: Element) -> float | None:
    if limit.get("max") in ("no limit", "undefined"):
        return None
    unit = limit.get("unit", "m/s").lower()
    if unit not in METRES_PER_SECOND:
        raise document.error(limit, f"has the unit {unit!r}, not one of {', '.join(METRES_PER_SECOND)}")
    return document.number(limit, "max") * METRES_PER_SECOND[unit] or None


def _join(document: Document, lanes: list[Strip]) -> None:
    """A lane leads into those that start where it ends: a car can follow that, whatever the map's links claim."""
    if not lanes:
        return
    first_points = np.array([lane.centre[0, :2] for lane in lanes])
    spots, counts = np.unique(first_points.round(), axis=0, return_counts=True)
    if counts.max() > MAX_FORKS:
        x, y = spots[counts.argmax()]
        raise InputError(
            f"{document.name}: {counts.max()} lanes start at ({x:.0f}, {y:.0f}), and the limit is {MAX_FORKS}; "
            "are roads written twice?"
        )
    starts = shapely.STRtree(shapely.points(first_points))
    ends = shapely.points([lane.centre[-1, :2] for lane in lanes])
    for first, second in sorted(starts.query(ends, predicate="dwithin", distance=JOIN_DISTANCE).T.tolist()):
        before, after = lanes[first], lanes[second]
        step = after.centre[0] - before.centre[-1]
        ahead = step[0] * math.cos(before.heading[-1]) + step[1] * math.sin(before.heading[-1])
        aligned = abs(wrap(after.heading[0] - before.heading[-1])) < JOIN_ANGLE
        # A very short lane ends close to its own start, and to the starts of lanes that fork off beside it.
        if aligned and abs(step[2]) < 1 and ahead > -min(before.length, after.length) / 2:
            before.successors.append(after)
            after.predecessors.append(before)
