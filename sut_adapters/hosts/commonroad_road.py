"""The scene's road in CommonRoad's terms."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from commonroad.scenario.lanelet import Lanelet, LaneletNetwork, LaneletType
from commonroad_dc import pycrcc
from commonroad_rp.utility.utils_coordinate_system import CoordinateSystem, create_coordinate_system
from line_protocol import Message

Points = Sequence[Sequence[float]]

_BEHIND, _BEYOND = 20.0, 300.0  # m by which the route is drawn on: the planner raises outside its coordinate system
_KERB_WIDTH = 1e-5  # m, as in CommonRoad's own road boundary


def lanelet_network(road: Message) -> LaneletNetwork:
    """A lane's id is ours plus one, since CommonRoad's are positive. Crosswalks and pavements follow the lanes."""
    lanelets = [_lane(lane, road["lanes"]) for lane in road["lanes"]]
    for outlines, kind in ((road["crosswalks"], LaneletType.CROSSWALK), (road["pavements"], LaneletType.SIDEWALK)):
        for outline in outlines:
            left, right = _long_sides(np.array(outline))
            lanelets.append(Lanelet(left, (left + right) / 2, right, len(lanelets) + 1, lanelet_type={kind}))
    return LaneletNetwork.create_from_lanelet_list(lanelets)


def road_boundary(kerbs: Sequence[Points]) -> pycrcc.ShapeGroup:
    """Thin boxes along the kerbs. CommonRoad's own go round all lanelets, and so would let it onto the pavements."""
    boundary = pycrcc.ShapeGroup()
    for kerb in kerbs:
        for (x, y), (dx, dy) in zip(kerb, np.diff(kerb, axis=0)):
            box = pycrcc.RectOBB(math.hypot(dx, dy) / 2, _KERB_WIDTH / 2, math.atan2(dy, dx), x + dx / 2, y + dy / 2)
            boundary.add_shape(box)
    return boundary


def coordinate_system(route: Points) -> CoordinateSystem:
    points = np.array(route)
    back, ahead = points[0] - points[1], points[-1] - points[-2]
    first, last = points[0] + _BEHIND * back / np.hypot(*back), points[-1] + _BEYOND * ahead / np.hypot(*ahead)
    points = np.vstack([first, points, last])
    along = _distances(points)
    with np.errstate(divide="ignore"):  # it takes the radius of a straight road
        return create_coordinate_system(_at(np.linspace(0, along[-1], math.ceil(along[-1])), along, points))


def _lane(lane: Message, lanes: Sequence[Message]) -> Lanelet:
    neighbours = {}
    for side in ("left", "right"):
        if lane[side] is not None:
            neighbours[f"adjacent_{side}"] = lane[side] + 1
            neighbours[f"adjacent_{side}_same_direction"] = lanes[lane[side]]["section"] == lane["section"]
    return Lanelet(
        *(np.array(lane[line]) for line in ("left_edge", "centre", "right_edge")),
        lane["id"] + 1,
        predecessor=[other + 1 for other in lane["predecessors"]],
        successor=[other + 1 for other in lane["successors"]],
        lanelet_type={LaneletType.INTERSECTION if lane["in_junction"] else LaneletType.URBAN},
        **neighbours,
    )


def _long_sides(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Left and right bounds that keep every corner. The ends are the shorter edges at the two farthest corners."""
    following = np.roll(outline, -1, axis=0)
    if np.sum(outline[:, 0] * following[:, 1] - outline[:, 1] * following[:, 0]) > 0:
        return _long_sides(outline[::-1])  # clockwise, the left bound runs forward
    count, edges = len(outline), np.hypot(*(following - outline).T)
    corners = divmod(int(np.linalg.norm(outline[:, None] - outline, axis=2).argmax()), count)
    first, second = (min(corner, corner - 1, key=edges.__getitem__) for corner in corners)
    left, right = np.split(np.roll(outline, -first - 1, axis=0), [(second - first) % count or 1])
    sides = [(_distances(side) / (_distances(side)[-1] or 1), side) for side in (left, right[::-1])]
    shares = np.union1d(sides[0][0], sides[1][0])
    return _at(shares, *sides[0]), _at(shares, *sides[1])


def _distances(line: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])


def _at(wanted: np.ndarray, along: np.ndarray, line: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(wanted, along, coordinate) for coordinate in line.T])
