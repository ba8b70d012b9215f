"""A map as lanes that lead into each other, with its crosswalks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from carla_ast.errors import InputError
from carla_ast.maps.crosswalks import is_typed, read_crosswalks
from carla_ast.maps.document import Document, Element
from carla_ast.maps.geometry import evaluate
from carla_ast.maps.regulations import is_reversed, links_keep_left, motorway_along, speed_limit_along
from carla_ast.maps.strips import MIN_LANE_WIDTH, OTHER_LEVEL, WIDEST_ROAD, Strip, wrap
from carla_ast.state import Array

SAMPLE_STEP = 1.0
# CARLA looks a lane section up by s in single precision, so samples keep this far from its ends.
SECTION_MARGIN = 0.01
JOIN_DISTANCE = 0.5
MAX_FORKS = 100
JOIN_ANGLE = math.radians(30)
SEARCH_RADIUS = 10.0  # for a lane's centre, from a point that may be on the lane
WIDEST_MEDIAN = 3.0  # between the lanes of two roads that are one street
STAGGER = 3.0  # by which the two roads of one street may end apart
FORMAT_1_TYPES = {"driving", "entry", "exit", "onramp", "offramp", "connectingramp", "bidirectional", "sliplane"}
DRIVING_TYPES = FORMAT_1_TYPES | {"mwyentry", "mwyexit", "bus", "taxi", "hov"}


@dataclass(frozen=True)
class MappedCrosswalk:
    element: Element
    outline: shapely.Geometry
    height: float


class LaneSamples(NamedTuple):
    road: Element
    lane: Element
    s: Array
    poses: Array


class Neighbour(NamedTuple):
    """A lane abreast of another."""

    offset: float  # of its centre, positive to the left
    width: float
    oncoming: bool


@dataclass(frozen=True)
class RoadNetwork:
    document: Document
    strips: list[Strip]
    crosswalks: list[MappedCrosswalk]
    format_1: bool  # read as for runs of that format: each road by itself, and only what it states outright

    @cached_property
    def _index(self) -> shapely.STRtree:
        return shapely.STRtree([strip.line for strip in self.strips])

    def strips_near(self, geometry: shapely.Geometry, distance: float) -> list[Strip]:
        found = self._index.query(geometry, predicate="dwithin", distance=distance)
        return [self.strips[index] for index in sorted(found)]

    def on_carriageway(self, points: Array, height: float) -> Array:
        """Whether each point is on a driving lane at about that height."""
        found = np.zeros(len(points), bool)
        for strip in self.strips_near(shapely.multipoints(points), SEARCH_RADIUS):
            if strip.is_driving and abs(strip.centre[strip.nearest(points[0]), 2] - height) < OTHER_LEVEL:
                found |= shapely.contains_xy(strip.area, points)
        return found

    def street_at(self, own: Strip, sample: int) -> list[Neighbour]:
        """The driving lanes abreast of a point of a lane, itself included, from right to left."""
        street = []
        for strip in own.section:
            oncoming = strip.forward != own.forward
            abreast = -1 - sample if oncoming else sample
            if strip is own or (strip.is_driving and strip.width[abreast] >= MIN_LANE_WIDTH):
                offset = (strip.centre[abreast, :2] - own.centre[sample, :2]) @ own.leftward(sample)
                street.append(Neighbour(float(offset), float(strip.width[abreast]), oncoming))
        street.sort()
        others = [] if self.format_1 else self._on_other_roads(own, sample)
        for other in sorted(others, key=lambda other: abs(other.offset)):
            side, outermost = (1, street[-1]) if other.offset > 0 else (-1, street[0])
            gap = side * (other.offset - outermost.offset) - (other.width + outermost.width) / 2
            if -MIN_LANE_WIDTH / 2 < gap < WIDEST_MEDIAN:
                street = sorted([*street, other])
        return street

    def _on_other_roads(self, own: Strip, sample: int) -> Iterator[Neighbour]:
        here, left = own.centre[sample], own.leftward(sample)
        for strip in self.strips_near(shapely.Point(here[:2]), WIDEST_ROAD):
            if strip.is_driving and not strip.in_junction and strip.section is not own.section:
                abreast = strip.nearest(here)
                away, alignment = strip.centre[abreast] - here, strip.leftward(abreast) @ left
                is_abreast = abs(away[:2] @ [left[1], -left[0]]) < STAGGER and abs(away[2]) < OTHER_LEVEL
                if is_abreast and abs(alignment) > math.cos(JOIN_ANGLE) and strip.width[abreast] >= MIN_LANE_WIDTH:
                    yield Neighbour(float(away[:2] @ left), float(strip.width[abreast]), bool(alignment < 0))


def sample_map(document: Document) -> tuple[list[LaneSamples], list[MappedCrosswalk]]:
    roads = document.root.findall("road")
    lanes = [(index, *lane) for index, road in enumerate(roads) for lane in _lanes(document, road)]
    crosswalks = list(read_crosswalks(document))
    queries = [_queries(index, document.number(lane, "id"), s) for index, lane, s in lanes]
    for crosswalk in crosswalks:
        length = document.number(roads[crosswalk.road], "length")
        queries.append(_queries(crosswalk.road, 0, crosswalk.corners[:, 0].clip(0, max(0, length - SECTION_MARGIN))))
    if not lanes:
        return [], []
    poses = np.split(evaluate(document, np.vstack(queries)), np.cumsum([len(rows) for rows in queries]))
    sampled = [LaneSamples(roads[index], lane, s, own) for (index, lane, s), own in zip(lanes, poses, strict=False)]
    mapped = [
        MappedCrosswalk(crosswalk.element, crosswalk.outline(centre), float(centre[:, 2].mean()))
        for crosswalk, centre in zip(crosswalks, poses[len(lanes) :], strict=False)
    ]
    return sampled, [crosswalk for crosswalk in mapped if not crosswalk.outline.is_empty]


def build_network(
    document: Document, lanes: list[LaneSamples], crosswalks: list[MappedCrosswalk], format_1: bool = False
) -> RoadNetwork:
    usual_rule = "LHT" if not format_1 and links_keep_left(document) else "RHT"
    strips = []
    sections: dict[Element, list[Strip]] = {}
    for samples in lanes:
        section = sections.setdefault(next(samples.lane.iterancestors("laneSection")), [])
        strips.append(_strip(document, samples, section, usual_rule, format_1))
        section.append(strips[-1])
    _join(document, [strip for strip in strips if strip.is_driving])
    crosswalks = [crosswalk for crosswalk in crosswalks if not format_1 or is_typed(crosswalk.element)]
    network = RoadNetwork(document, strips, crosswalks, format_1)
    if not format_1 and _lanes_keep_left(network):
        for strip in strips:
            strip.left_hand = True
    return network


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


def _strip(document: Document, samples: LaneSamples, section: list[Strip], usual_rule: str, format_1: bool) -> Strip:
    road, lane, s, poses = samples
    lane_id, kind = int(document.number(lane, "id")), lane.get("type", "none").lower()
    left_hand = road.get("rule", usual_rule).upper() == "LHT"
    forward = (lane_id > 0) == left_hand
    if not format_1 and is_reversed(lane, forward):
        forward = not forward
    if not forward:
        s, poses = s[::-1], poses[::-1] + np.array([0, 0, 0, np.pi, 0])
    if format_1:
        s = np.full_like(s, s.min())
    return Strip(
        road=road.get("id", ""),
        lane=lane_id,
        type=kind,
        in_junction=road.get("junction", "-1") not in ("-1", ""),
        is_driving=kind in (FORMAT_1_TYPES if format_1 else DRIVING_TYPES),
        forward=forward,
        left_hand=left_hand,
        on_motorway=motorway_along(document, road, s),
        speed_limit=speed_limit_along(document, road, lane, s, format_1),
        centre=poses[:, :3],
        heading=poses[:, 3],
        width=poses[:, 4].clip(0),
        section=section,
    )


def _lanes_keep_left(network: RoadNetwork) -> bool:
    """Whether traffic keeps left on the roads that do not say so, as SUMO's do not.

    The side on which oncoming traffic passes tells. On a map of one-way streets, the side of the sidewalks does.
    """
    by_traffic = by_sidewalks = 0.0
    for strip in network.strips:
        if strip.is_driving and not strip.in_junction and not strip.left_hand:
            street = network.street_at(strip, len(strip.centre) // 2)
            by_traffic -= strip.length * np.sign(sum(lane.offset for lane in street if lane.oncoming))
            if footways := {other for other in strip.section if other.is_footway}:
                by_sidewalks += strip.length * (1 if footways.isdisjoint(strip.toward_kerb) else -1)
    return bool((by_traffic or by_sidewalks) > 0)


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
