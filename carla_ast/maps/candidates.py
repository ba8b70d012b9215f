"""The places on a map where a car might meet a pedestrian, and what makes one unusable."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from carla_ast.maps.courses import JUNCTION_RANGE, MIN_APPROACH, Course, course_along, courses_to
from carla_ast.maps.document import Element
from carla_ast.maps.network import RoadNetwork
from carla_ast.maps.strips import MIN_LANE_WIDTH, Strip

MIN_EXIT = 20.0
MIN_STREET = 20.0
TURN_ANGLE = math.radians(45)
STREET_SPACING = 100.0
PAST_JUNCTION = 3.0
# A car on this circle may fall behind a bend by this angle, and still keep to its lane.
TURNING_RADIUS, MOST_UNDERSTEER = 4.4, math.radians(25)
# Where pedestrians wait: along the route from the place, and outward from the edge of the ego's lane.
WAITING_ALONG, WAITING_BESIDE = np.linspace(-3, 3, 7), np.linspace(0.4, 1.6, 4)


@dataclass(frozen=True, eq=False)
class Candidate:
    kind: str
    course: Course
    crosswalk: Element | None = None


def find_candidates(network: RoadNetwork) -> list[Candidate]:
    return [*_at_crosswalks(network), *_after_turns(network), *_along_streets(network)]


def problem_with(network: RoadNetwork, course: Course) -> str | None:
    lane, sample = course.locate(0)
    if lane.on_motorway[sample]:
        return "on a motorway, where nobody walks"
    if course.approach < MIN_APPROACH:
        return f"with less than {MIN_APPROACH:.0f} m of lane before them"
    if course.exit < MIN_EXIT:
        return f"with less than {MIN_EXIT:.0f} m of lane after them"
    located = [course.locate(along) for along in np.arange(-MIN_APPROACH, MIN_EXIT, 5)]
    if min(lane.width[sample] for lane, sample in located) < MIN_LANE_WIDTH:
        return f"in a lane narrower than {MIN_LANE_WIDTH} m"
    if network.format_1:
        return None
    if _understeer(course) > MOST_UNDERSTEER:
        return "on a bend that is too tight for a car"
    return _problem_at_kerb(network, course)


def _understeer(course: Course) -> float:
    """The most by which a stretch near the place turns farther than a car can in that distance."""
    points = np.vstack([lane.centre[:, :2] for lane in course.lanes])
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()) - course.approach
    near = (along > -MIN_APPROACH) & (along < MIN_EXIT)
    heading = np.unwrap(np.concatenate([lane.heading for lane in course.lanes]))[near]
    behind = np.array([heading, -heading]) - along[near] / TURNING_RADIUS
    return float((behind - np.minimum.accumulate(behind, axis=1)).max(initial=0))


def _problem_at_kerb(network: RoadNetwork, course: Course) -> str | None:
    """A lane's own road cannot tell where the kerb is: in a junction, each lane is often a road by itself."""
    street, sample = course.outside_junction()
    if not _is_kerbside(street):
        return "with a driving lane between the ego and the kerb"
    waiting = course.beside(WAITING_ALONG, street.width[sample] / 2 + WAITING_BESIDE)
    if network.on_carriageway(waiting, course.position[2]).any():
        return "with a driving lane where pedestrians would wait"
    return None


def _is_kerbside(lane: Strip) -> bool:
    return lane.is_driving and not any(
        other.is_driving and other.width.min() >= MIN_LANE_WIDTH for other in lane.toward_kerb
    )


def _at_crosswalks(network: RoadNetwork) -> Iterator[Candidate]:
    for crosswalk in network.crosswalks:
        seen: set[tuple[Strip, ...]] = set()
        for lane in filter(_is_kerbside, network.strips_near(crosswalk.outline, 0)):
            crossed = lane.line.intersection(crosswalk.outline)
            # A lane that only clips a corner, runs along the stripes or passes on a bridge does not cross them.
            if crossed.is_empty or abs(lane.centre[:, 2] - crosswalk.height).min() > 2:
                continue
            for course in courses_to(lane, lane.line.project(crossed.centroid)):
                near = tuple(course.locate(along)[0] for along in range(-int(JUNCTION_RANGE), 10))
                through = shapely.multilinestrings([strip.line for strip in dict.fromkeys(near)]).intersection(
                    crosswalk.outline
                )
                way = tuple(dict.fromkeys(strip for strip in near if strip.in_junction or strip.length > 20))
                if way not in seen and 1 < through.length < 12:
                    seen.add(way)
                    middle = course.approach + course.ahead(shapely.get_coordinates(through.centroid)[0])
                    yield Candidate("crosswalk", Course(course.lanes, middle), crosswalk.element)


def _after_turns(network: RoadNetwork) -> Iterator[Candidate]:
    for lane in filter(_is_kerbside, network.strips):
        if not lane.in_junction and any(before.in_junction for before in lane.predecessors):
            for course in courses_to(lane, min(PAST_JUNCTION, lane.length)):
                if abs(course.turn(-40, 0)) > TURN_ANGLE:
                    yield Candidate("turn", course)


def _along_streets(network: RoadNetwork) -> Iterator[Candidate]:
    for lane in filter(_is_kerbside, network.strips):
        if not lane.in_junction and (lane.length > MIN_STREET or not lane.predecessors):
            count = max(1, int(lane.length / STREET_SPACING))
            for index in range(count):
                # Past the middle, so that most of the approach lies on this lane.
                along = (index + 0.7) / count * lane.length
                yield Candidate("street", course_along([lane], along))
