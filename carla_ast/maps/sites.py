"""The places on a map where a car can meet a pedestrian, each with the car's way through it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import shapely

from carla_ast.errors import InputError
from carla_ast.maps.document import read_document
from carla_ast.maps.network import RoadNetwork, Strip, build_network
from carla_ast.state import Array

MIN_APPROACH = 55.0
MIN_EXIT = 20.0
MAX_REACH = 300.0
MIN_LANE_WIDTH = 2.2
MIN_SHOULDER = 1.5
# A junction this close before a place gives a site for each way through it.
JUNCTION_RANGE = 25.0
TURN_ANGLE = math.radians(45)
CURVE_ANGLE = math.radians(10)
# Past this much turning a route can come back beside itself, and a position along it would be ambiguous.
MAX_TURNING = math.radians(135)
STREET_SPACING = 100.0
PAST_JUNCTION = 3.0
KINDS = ("crosswalk", "turn", "curve", "street")


@dataclass(frozen=True)
class Course:
    """Lanes that lead into each other, and a place `approach` metres from their start."""

    lanes: tuple[Strip, ...]
    approach: float

    @cached_property
    def length(self) -> float:
        return sum(lane.length for lane in self.lanes)

    @property
    def exit(self) -> float:
        return self.length - self.approach

    def locate(self, along: float) -> tuple[Strip, int]:
        """The lane, and its sample, at so many metres past the place."""
        remaining = self.approach + along
        for lane in self.lanes:
            if remaining <= lane.length:
                break
            remaining -= lane.length
        else:
            remaining = lane.length
        return lane, round(max(remaining, 0) / lane.length * (len(lane.centre) - 1))

    def outside_junction(self) -> tuple[Strip, int]:
        """The nearest sample whose lane section is a whole street, which that of a junction's lane is not."""
        located = (self.locate(sign * along) for along in range(0, int(MIN_APPROACH), 2) for sign in (1, -1))
        return next((found for found in located if not found[0].in_junction), self.locate(0))

    @property
    def position(self) -> Array:
        lane, sample = self.locate(0)
        position: Array = lane.centre[sample]
        return position

    def turn(self, start: float, end: float) -> float:
        """The change of heading between two distances from the place, positive to the left."""
        located = [self.locate(along) for along in np.linspace(start, end, 8)]
        heading = np.unwrap([lane.heading[sample] for lane, sample in located])
        return float(heading[-1] - heading[0])


@dataclass(frozen=True)
class Site:
    name: str
    kind: str
    course: Course

    @property
    def manoeuvre(self) -> str:
        turn = self.course.turn(-40, 5)
        return "straight" if abs(turn) < CURVE_ANGLE else "left" if turn > 0 else "right"

    @property
    def roadside(self) -> str:
        """What the map has beside the ego's lane for a pedestrian to stand on."""
        lane, sample = self.course.outside_junction()
        beside = [strip for strip in lane.section if strip.lane / lane.lane > 1]
        if any(strip.is_footway for strip in beside):
            return "sidewalk"
        return "shoulder" if sum(strip.width[sample] for strip in beside) >= MIN_SHOULDER else "none"


def open_map(path: Path) -> tuple[RoadNetwork, list[Site]]:
    return _open_map(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=2)
def _open_map(path: Path, _modified: int) -> tuple[RoadNetwork, list[Site]]:
    network = build_network(read_document(path))
    return network, find_sites(network)


def find_sites(network: RoadNetwork) -> list[Site]:
    """Every usable place, crosswalks first. A map with none is refused with the reason."""
    candidates = [*_at_crosswalks(network), *_after_turns(network), *_along_streets(network)]
    rejected: Counter[str] = Counter()
    taken: set[Strip] = set()
    courses: dict[str, list[Course]] = {kind: [] for kind in KINDS}
    for kind, course in candidates:
        junction_lanes = frozenset(
            lane for along in (-15, -5, 0) if (lane := course.locate(along)[0]).in_junction and kind != "street"
        )
        if problem := _problem(course):
            rejected[problem] += 1
        elif kind == "crosswalk" or not junction_lanes & taken:
            taken |= junction_lanes
            bends = kind == "street" and abs(course.turn(-30, 10)) > CURVE_ANGLE
            courses["curve" if bends else kind].append(course)
    sites = [Site(f"{kind}-{n}", kind, course) for kind in KINDS for n, course in enumerate(courses[kind], 1)]
    if not sites:
        reasons = "; ".join(f"{count} {problem}" for problem, count in rejected.most_common())
        reason = f"of the places tried, {reasons}" if reasons else "it has no driving lane outside a junction"
        raise InputError(f"{network.document.name}: the map has no usable place: {reason}")
    return sites


def _problem(course: Course) -> str | None:
    if course.locate(0)[0].on_motorway:
        return "on a motorway, where nobody walks"
    if course.approach < MIN_APPROACH:
        return f"with less than {MIN_APPROACH:.0f} m of lane before them"
    if course.exit < MIN_EXIT:
        return f"with less than {MIN_EXIT:.0f} m of lane after them"
    located = [course.locate(along) for along in np.arange(-MIN_APPROACH, MIN_EXIT, 5)]
    if min(lane.width[sample] for lane, sample in located) < MIN_LANE_WIDTH:
        return f"in a lane narrower than {MIN_LANE_WIDTH} m"
    return None


def _is_kerbside(lane: Strip) -> bool:
    return lane.is_driving and not any(
        other.is_driving and other.lane / lane.lane > 1 and other.width.min() >= MIN_LANE_WIDTH
        for other in lane.section
    )


def _at_crosswalks(network: RoadNetwork) -> Iterator[tuple[str, Course]]:
    for crosswalk in network.crosswalks:
        seen: set[tuple[Strip, ...]] = set()
        for lane in filter(_is_kerbside, network.strips_near(crosswalk.outline, 0)):
            crossed = lane.line.intersection(crosswalk.outline)
            # A lane that only clips a corner, runs along the stripes or passes on a bridge does not cross them.
            if crossed.is_empty or abs(lane.centre[:, 2] - crosswalk.height).min() > 2:
                continue
            for course in _courses(lane, lane.line.project(crossed.centroid)):
                near = tuple(course.locate(along)[0] for along in range(-int(JUNCTION_RANGE), 10))
                through = shapely.multilinestrings([strip.line for strip in set(near)]).intersection(crosswalk.outline)
                way = tuple(dict.fromkeys(strip for strip in near if strip.in_junction or strip.length > 20))
                if way not in seen and 1 < through.length < 12:
                    seen.add(way)
                    middle = course.approach + _ahead(course, through.centroid)
                    yield "crosswalk", Course(course.lanes, middle)


def _ahead(course: Course, point: shapely.Point) -> float:
    lane, sample = course.locate(0)
    x, y, _ = lane.centre[sample]
    return float((point.x - x) * math.cos(lane.heading[sample]) + (point.y - y) * math.sin(lane.heading[sample]))


def _after_turns(network: RoadNetwork) -> Iterator[tuple[str, Course]]:
    for lane in filter(_is_kerbside, network.strips):
        if not lane.in_junction and any(before.in_junction for before in lane.predecessors):
            for course in _courses(lane, min(PAST_JUNCTION, lane.length)):
                if abs(course.turn(-40, 0)) > TURN_ANGLE:
                    yield "turn", course


def _along_streets(network: RoadNetwork) -> Iterator[tuple[str, Course]]:
    for lane in filter(_is_kerbside, network.strips):
        if not lane.in_junction and (lane.length > 20 or not lane.predecessors):
            count = max(1, int(lane.length / STREET_SPACING))
            for index in range(count):
                # Past the middle, so that most of the approach lies on this lane.
                along = (index + 0.7) / count * lane.length
                yield "street", _course([lane], along)


def _courses(lane: Strip, along: float) -> Iterator[Course]:
    """A course for each way of arriving through a junction just before the place, or the single way there."""
    chain = [lane]
    while len(chain[0].predecessors) == 1 and along < JUNCTION_RANGE and chain[0].predecessors[0] not in chain:
        chain.insert(0, chain[0].predecessors[0])
        along += chain[0].length
    forks = chain[0].predecessors if along < JUNCTION_RANGE else []
    for before in forks:
        yield _course([before, *chain], along + before.length)
    if not forks:
        yield _course(chain, along)


def _course(core: list[Strip], along: float) -> Course:
    """`core`, continued as straight as possible at both ends."""
    turned = sum(lane.turn for lane in core)
    before = _continue(core, along, turned, forwards=False)
    lanes = [*reversed(before), *core]
    along += sum(lane.length for lane in before)
    after = _continue(lanes, sum(lane.length for lane in lanes) - along, turned, forwards=True)
    return Course((*lanes, *after), along)


def _continue(lanes: list[Strip], reach: float, turned: float, forwards: bool) -> list[Strip]:
    added: list[Strip] = []
    last = lanes[-1] if forwards else lanes[0]
    while reach < MAX_REACH and (reach < MIN_APPROACH or abs(turned) < MAX_TURNING):
        choices = [lane for lane in (last.successors if forwards else last.predecessors) if lane not in lanes + added]
        if not choices:
            break
        last = min(choices, key=lambda lane: (lane.width.min() < MIN_LANE_WIDTH, abs(lane.turn)))
        added.append(last)
        reach += last.length
        turned += last.turn
    return added
