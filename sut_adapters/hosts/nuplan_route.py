"""Our map, adjusted so that its route is one that nuPlan's planners can follow to its end."""

from __future__ import annotations

import math

from line_protocol import Message

LINES = ("centre", "left_edge", "right_edge")
_RUN_OUT, _RUN_OUT_SPACING = 200, 2  # m


def lanes_and_route(road_map: Message) -> tuple[list[Message], list[int]]:
    """Each lane also gains `is_connector`."""
    lanes, route = [dict(lane) for lane in road_map["lanes"]], list(road_map["route"])
    # The devkit takes for granted that a connector has a lane at each end.
    open_ended = {lane["section"] for lane in lanes if not (lane["predecessors"] and lane["successors"])}
    for lane in lanes:
        lane["is_connector"] = lane["in_junction"] and lane["section"] not in open_ended
    _add_run_out(lanes, route)
    if len({lanes[index]["section"] for index in route}) == 1:
        # A route must have two roadblocks or more. The joints go at the very start, away from the action.
        route[:0] = [_cut_off_start(lanes, route[0], is_connector) for is_connector in (False, True)]
    return lanes, route


def direction(line: list[list[float]], index: int) -> float:
    """Of the segment that leaves the point `index`."""
    (x, y), (next_x, next_y) = line[index], line[index + 1]
    return math.atan2(next_y - y, next_x - x)


def _add_run_out(lanes: list[Message], route: list[int]) -> None:
    """Planners treat the end of the route as a wall, and slow for it from far away. So the route goes on, by the
    straightest lanes, and then straight off the map."""
    left = float(_RUN_OUT)
    while left > 0 and (onward := [index for index in lanes[route[-1]]["successors"] if index not in route]):
        route.append(min(onward, key=lambda index: abs(turn_of(lanes[index]))))
        centre = lanes[route[-1]]["centre"]
        left -= sum(map(math.dist, centre, centre[1:]))
    if lanes[route[-1]]["successors"]:
        return
    for lane in _section_of(lanes, route[-1]):
        if not lane["successors"]:
            heading, ahead = direction(lane["centre"], -2), range(_RUN_OUT_SPACING, int(left) + 1, _RUN_OUT_SPACING)
            for name in LINES:
                x, y = lane[name][-1]
                lane[name] = lane[name] + [[x + s * math.cos(heading), y + s * math.sin(heading)] for s in ahead]


def turn_of(lane: Message) -> float:
    """The change of heading along a lane, positive to the left."""
    centre = lane["centre"]
    headings = [direction(centre, index) for index in range(len(centre) - 1)]
    return sum(math.remainder(after - before, math.tau) for before, after in zip(headings, headings[1:]))


def _cut_off_start(lanes: list[Message], own: int, is_connector: bool) -> int:
    """Makes a new section from the first segment of the section of the lane `own`, and returns its lane there."""
    old, section = _section_of(lanes, own), 1 + max(lane["section"] for lane in lanes)
    new_ids = {lane["id"]: len(lanes) + index for index, lane in enumerate(old)}
    for lane in old:
        new_id = new_ids[lane["id"]]
        for before in (lanes[index] for index in lane["predecessors"]):
            before["successors"] = [new_id if index == lane["id"] else index for index in before["successors"]]
        start = {**lane, "id": new_id, "section": section, "is_connector": is_connector, "successors": [lane["id"]]}
        start.update({side: new_ids.get(lane[side]) for side in ("left", "right")})
        for name in LINES:
            start[name], lane[name] = lane[name][:2], lane[name][1:]
        lane["predecessors"] = [new_id]
        lanes.append(start)
    return new_ids[own]


def _section_of(lanes: list[Message], own: int) -> list[Message]:
    return [lane for lane in lanes if lane["section"] == lanes[own]["section"]]
