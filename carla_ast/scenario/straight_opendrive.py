"""OpenDRIVE for a scenario's own straight road, in the scenario's coordinates."""

import math
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np
from scenariogeneration import xodr

from carla_ast.scenario.world import World
from carla_ast.state import POINT_MASS, Array

# ScenarioRunner walls a generated road in, and CARLA has no ground beyond its lanes: leave room past the walkable area.
SHOULDER_MARGIN = 6.0
SHOULDER_WIDTH = 3.5
LAST_SECTION = 10.0
# CARLA warns about a map with no place on the globe.
NULL_ISLAND = "+proj=tmerc +lat_0=0 +lon_0=0 +datum=WGS84"


def straight_opendrive(world: World) -> str:
    """The ground beside the lanes is flat shoulder, because CARLA raises a sidewalk and its walkers stick there."""
    own, oncoming = ([lane.width for lane in world.road.lanes if lane.oncoming == way] for way in (False, True))
    kerb = world.scenario.road.kerb
    centre = kerb + sum(own)
    (start, _), (end, _) = world.road.route.tolist()
    low, high = _used_across(world)
    right, left = (own[::-1], max(kerb - low, 0)), (oncoming, max(high - centre - sum(oncoming), 0))
    lanes = xodr.Lanes()
    # CARLA's route planner loses a lane that leads nowhere, so the last metres are a section of their own.
    for s, link in ((0, "successor"), (end - start - LAST_SECTION, "predecessor")):
        middle = xodr.Lane(xodr.LaneType.none)
        middle.add_roadmark(xodr.RoadMark(xodr.RoadMarkType.solid, 0.12))
        section = xodr.LaneSection(s, middle)
        for add_lane, side in ((section.add_right_lane, right), (section.add_left_lane, left)):
            for lane in _side(*side):
                add_lane(lane)
                lane.add_link(link, lane.lane_id)
        lanes.add_lanesection(section)
    plan = xodr.PlanView(start, centre, 0)
    plan.add_geometry(xodr.Line(end - start))
    road = xodr.Road(1, plan, lanes, name="street")
    road.add_type(xodr.RoadType.town, speed=world.road.speed_limit)
    for corners in world.road.crosswalks:
        road.add_object(_crosswalk(corners - [start, centre]))
    network = xodr.OpenDrive("street", revMinor="7", geo_reference=NULL_ISLAND)
    network.add_road(road)
    network.adjust_roads_and_lanes()
    root = network.get_element()
    # The same road gives the same bytes: no date, and no ids counted over the life of the process.
    del root[0].attrib["date"]
    for number, item in enumerate(root.iter("object"), 1):
        item.set("id", str(number))
    ElementTree.indent(root, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _used_across(world: World) -> tuple[float, float]:
    """The range of y in which actors start, and which pedestrians can reach inside their areas."""
    bodies = world.bodies
    reach = np.where(bodies["dynamics"] == POINT_MASS, bodies["max_speed"] * world.scenario.duration, 0.0)
    low, high = world.start_low[:, 1], world.start_high[:, 1]
    low, high = np.clip(bodies["min_d"], low - reach, low), np.clip(bodies["max_d"], high, high + reach)
    return float(low.min()), float(high.max())


def _side(widths: Sequence[float], walkable_width: float) -> list[xodr.Lane]:
    """From the middle of the road outwards."""
    lanes = [xodr.Lane(xodr.LaneType.driving, a=width) for width in widths]
    for lane in lanes:
        mark = xodr.RoadMarkType.solid if lane is lanes[-1] else xodr.RoadMarkType.broken
        lane.add_roadmark(xodr.RoadMark(mark, 0.12))
    # CARLA takes a point to be in the lane with the nearest centre, which is right only between equal widths.
    width = widths[-1] if widths else SHOULDER_WIDTH
    count = math.ceil((walkable_width + SHOULDER_MARGIN) / width)
    return [*lanes, *(xodr.Lane(xodr.LaneType.shoulder, a=width) for _ in range(count))]


def _crosswalk(corners: Array) -> xodr.Object:
    """`corners` are in the road's s and t."""
    (s, t), (length, width) = corners.mean(axis=0).tolist(), np.ptp(corners, axis=0).tolist()
    item = xodr.Object(s, t, xodr.ObjectType.crosswalk, name="crosswalk", length=length, width=width)
    outline = xodr.Outline(closed=True, id=0)
    for index, (u, v) in enumerate((corners - [s, t]).tolist()):
        outline.add_corner(xodr.CornerLocal(u, v, 0, 0, index))
    item.add_outline(outline)
    return item
