"""The lanes of a map, as sampled geometry."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from carla_ast.state import Array

FOOTWAY_TYPES = {"sidewalk", "walking"}
MIN_LANE_WIDTH = 2.2
WIDEST_ROAD = 30.0  # m on either side of a lane, within which the rest of its street is looked for
OTHER_LEVEL = 3.0  # m of height, from which one road passes over another
_SAMPLED = ("on_motorway", "speed_limit", "centre", "heading", "width")


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


@dataclass(eq=False)
class Strip:
    """One lane of one lane section. Its arrays run in the direction of travel."""

    road: str
    lane: int
    type: str
    in_junction: bool
    is_driving: bool
    forward: bool  # it runs the way of its road's reference line
    left_hand: bool  # its kerb is on its left
    on_motorway: Array = field(repr=False)
    speed_limit: Array = field(repr=False)  # NaN where the map gives none
    centre: Array = field(repr=False)  # (n, 3)
    heading: Array = field(repr=False)
    width: Array = field(repr=False)
    section: list["Strip"] = field(repr=False)
    successors: list["Strip"] = field(default_factory=list, repr=False)
    predecessors: list["Strip"] = field(default_factory=list, repr=False)

    @property
    def is_footway(self) -> bool:
        return self.type in FOOTWAY_TYPES

    @property
    def toward_kerb(self) -> list["Strip"]:
        """The lanes of its section that lie on its kerb's side."""
        side = 1 if self.left_hand == self.forward else -1
        return [other for other in self.section if (other.lane - self.lane) * side > 0]

    def leftward(self, sample: int) -> Array:
        return np.array([-np.sin(self.heading[sample]), np.cos(self.heading[sample])])

    def kerbward(self, sample: int) -> Array:
        return self.leftward(sample) * (1 if self.left_hand else -1)

    def nearest(self, point: Array) -> int:
        """The sample that is closest to a point, seen from above."""
        return int(np.linalg.norm(self.centre[:, :2] - point[:2], axis=1).argmin())

    def parts(self, kept: Array) -> list["Strip"]:
        """A strip for each run of samples for which `kept` is true."""
        if kept.all():
            return [self]
        ends = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
        return [
            replace(self, **{name: getattr(self, name)[first:last] for name in _SAMPLED})
            for first, last in ends
            if last - first > 1
        ]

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
