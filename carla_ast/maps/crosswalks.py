"""Crosswalks, read from the XML: CARLA's reader knows only one of the ways in which maps write them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from carla_ast.maps.document import Document, Element
from carla_ast.state import Array

# The standard's own road marking, and Germany's zebra crossing.
SIGNAL_TYPES = ("1000003", "293")
# RoadRunner leaves some crosswalks without a type, and others call them road markings. Then the name tells.
VAGUE_TYPES = ("", "-1", "none", "roadmark", "patch")
CROSSWALK_NAME = re.compile(r"cross.?walk|zebra|ped(estrian)?.?(cross|xing)", re.IGNORECASE)
FURNITURE_NAME = re.compile(r"sign(?!ali[sz]ed)|light|lamp|pole|post|button|beacon|warning|ahead", re.IGNORECASE)
DEFAULT_DEPTH = 4.0
DEFAULT_SPAN = 7.0


@dataclass(frozen=True)
class Crosswalk:
    """Corners as rows of (s, t, u, v): a point of the road, and from there u along the road and v to its left."""

    element: Element
    road: int
    corners: Array

    def outline(self, centre_poses: Array) -> shapely.Geometry:
        """The outline in the world, given the pose of the road's centre lane at each corner's s."""
        _, t, u, v = self.corners.T
        x, y, _, heading, _ = centre_poses.T
        cos, sin = np.cos(heading), np.sin(heading)
        points = np.column_stack([x + u * cos - (t + v) * sin, y + u * sin + (t + v) * cos])
        hull = shapely.MultiPoint(points).convex_hull
        # Some maps give only the line along which the stripes are drawn.
        return hull if hull.area > 0.5 else hull.buffer(DEFAULT_DEPTH / 2, cap_style="flat")


def read_crosswalks(document: Document) -> Iterator[Crosswalk]:
    for index, road in enumerate(document.root.iterfind("road")):
        objects = [item for item in road.iterfind("objects/object") if is_typed(item) or _is_named(item)]
        signals = [item for item in road.iterfind("signals/signal") if item.get("type") in SIGNAL_TYPES]
        for item in objects + signals:
            corners = np.array(_corners(document, item))
            corners[:, 1] -= [_lane_offset(document, road, s) for s in corners[:, 0]]
            yield Crosswalk(item, index, corners)


def is_typed(item: Element) -> bool:
    return item.tag == "signal" or item.get("type", "").lower() == "crosswalk"


def _is_named(item: Element) -> bool:
    kind = item.get("type", "").strip().lower()
    words = f"{kind} {item.get('name', '')} {item.get('subtype', '')}"
    may_be_one = kind in VAGUE_TYPES or CROSSWALK_NAME.search(kind)
    return bool(may_be_one and CROSSWALK_NAME.search(words) and not FURNITURE_NAME.search(words))


def _corners(document: Document, item: Element) -> list[tuple[float, float, float, float]]:
    number = document.number
    if on_road := list(item.iter("cornerRoad")):
        return [(number(corner, "s"), number(corner, "t"), 0.0, 0.0) for corner in on_road]
    if item.tag == "signal":
        depth, span = number(item, "value", 0.0) or DEFAULT_DEPTH, number(item, "width", 0.0) or DEFAULT_SPAN
        local = [(u, v) for u in (0.0, depth) for v in (-span / 2, span / 2)]
    else:
        depth, span = number(item, "length", 0.0) or DEFAULT_DEPTH, number(item, "width", 0.0) or DEFAULT_SPAN
        local = [(number(corner, "u"), number(corner, "v")) for corner in item.iter("cornerLocal")]
        local = local or [(u, v) for u in (-depth / 2, depth / 2) for v in (-span / 2, span / 2)]
    turn = number(item, "hdg", 0.0)
    cos, sin = math.cos(turn), math.sin(turn)
    return [(number(item, "s"), number(item, "t"), u * cos - v * sin, u * sin + v * cos) for u, v in local]


def _lane_offset(document: Document, road: Element, s: float) -> float:
    records = [record for record in road.iterfind("lanes/laneOffset") if document.number(record, "s") <= s]
    if not records:
        return 0.0
    along = s - document.number(records[-1], "s")
    return sum(document.number(records[-1], name, 0.0) * along**power for power, name in enumerate("abcd"))
