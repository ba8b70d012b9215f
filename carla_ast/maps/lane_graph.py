"""Some of a map's driving lanes, with the links among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from carla_ast.maps.road_map import MapLane, Points
from carla_ast.maps.strips import Strip
from carla_ast.state import Array

_LEAST_WIDTH = 0.02  # m, so that the edges of a lane that tapers out never meet
_SEAM = 0.05  # m: samples stop just short of a lane's ends, and a planner would take the gap for a hole in the road


def as_points(points: Array) -> Points:
    return tuple((x, y) for x, y in points.round(4).tolist())


def lane_graph(strips: Sequence[Strip], usual_limit: float) -> tuple[MapLane, ...]:
    ids: dict[Strip | None, int] = {strip: index for index, strip in enumerate(strips)}
    sections: dict[tuple[int, bool], int] = {}
    lines, lanes = _joined_lines(strips), []
    for strip in strips:
        centre, left_edge, right_edge = map(as_points, lines[strip])
        left, right = map(ids.get, _beside(strip))
        lanes.append(
            MapLane(
                id=ids[strip],
                centre=centre,
                left_edge=left_edge,
                right_edge=right_edge,
                speed_limit=float(np.nan_to_num(strip.speed_limit, nan=usual_limit).min()),
                in_junction=strip.in_junction,
                section=sections.setdefault((id(strip.section), strip.forward), len(sections)),
                predecessors=tuple(ids[other] for other in strip.predecessors if other in ids),
                successors=tuple(ids[other] for other in strip.successors if other in ids),
                left=left,
                right=right,
            )
        )
    return tuple(lanes)


def _joined_lines(strips: Sequence[Strip]) -> dict[Strip, Array]:
    """Each lane ends where the first that follows it starts, and any others that follow it start there too."""
    lines = {strip: _lines(strip) for strip in strips}
    for strip in strips:
        for number, following in enumerate(other for other in strip.successors if other in lines):
            end, start = lines[strip][:, -1], lines[following][:, 0]
            moved, fixed = (start, end) if number else (end, start)
            meets = np.linalg.norm(end - start, axis=1) < _SEAM
            moved[meets] = fixed[meets]
    return lines


def _lines(strip: Strip) -> Array:
    """[3, points, 2]: the centre, the left edge and the right edge."""
    left, right = np.split(replace(strip, width=strip.width.clip(_LEAST_WIDTH)).edge(), 2)
    return np.stack([strip.centre[:, :2], left, right[::-1]])


def _beside(strip: Strip) -> tuple[Strip | None, Strip | None]:
    """To its left and to its right. OpenDRIVE's lane numbers rise to the left of the road's reference line."""
    across = [None, *sorted(strip.section, key=lambda other: other.lane, reverse=strip.forward), None]
    place = across.index(strip)
    return across[place - 1], across[place + 1]
