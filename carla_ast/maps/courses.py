"""A car's way through a place on a map."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from carla_ast.maps.strips import MIN_LANE_WIDTH, Strip
from carla_ast.state import Array

MIN_APPROACH = 55.0
MAX_REACH = 300.0
# A junction this close before a place gives a course for each way through it.
JUNCTION_RANGE = 25.0
# Past this much turning a route can come back beside itself, and a position along it would be ambiguous.
MAX_TURNING = math.radians(135)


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

    def ahead(self, point: Array) -> float:
        """How far a point lies beyond the place, in the direction of travel there."""
        lane, sample = self.locate(0)
        x, y = point[:2] - lane.centre[sample, :2]
        return float(x * math.cos(lane.heading[sample]) + y * math.sin(lane.heading[sample]))

    def beside(self, along: Array, offsets: Array) -> Array:
        """[points, 2]: at each distance past the place, those at each offset toward the kerb."""
        line = shapely.LineString(np.vstack([lane.centre[:, :2] for lane in self.lanes]))
        lane, _ = self.locate(0)
        earlier = self.lanes[: self.lanes.index(lane) + 1]
        seams = sum(math.dist(before.centre[-1, :2], after.centre[0, :2]) for before, after in pairwise(earlier))
        start = self.approach + seams
        centres = shapely.get_coordinates(shapely.line_interpolate_point(line, start + along))
        kerbward = np.array([lane.kerbward(sample) for lane, sample in map(self.locate, along)])
        points: Array = centres[:, None] + offsets[:, None] * kerbward[:, None]
        return points.reshape(-1, 2)

    def turn(self, start: float, end: float) -> float:
        """The change of heading between two distances from the place, positive to the left."""
        located = [self.locate(along) for along in np.linspace(start, end, 8)]
        heading = np.unwrap([lane.heading[sample] for lane, sample in located])
        return float(heading[-1] - heading[0])


def courses_to(lane: Strip, along: float) -> Iterator[Course]:
    """A course for each way of arriving through a junction just before the place, or the single way there."""
    chain = [lane]
    while len(chain[0].predecessors) == 1 and along < JUNCTION_RANGE and chain[0].predecessors[0] not in chain:
        chain.insert(0, chain[0].predecessors[0])
        along += chain[0].length
    forks = chain[0].predecessors if along < JUNCTION_RANGE else []
    for before in forks:
        yield course_along([before, *chain], along + before.length)
    if not forks:
        yield course_along(chain, along)


def course_along(core: list[Strip], along: float) -> Course:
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
