"""A world's road as CARLA is to load it."""

import numpy as np
from lxml import etree

from carla_ast.maps.document import parse_document
from carla_ast.scenario.opendrive import carla_town, opendrive
from carla_ast.scenario.road_frame import route_point
from carla_ast.scenario.world import World

from .plan import CarlaMap

_ROUTE_SPACING = 2.0


def road_of(world: World) -> CarlaMap:
    road, town = world.road, carla_town(world)
    length = np.linalg.norm(np.diff(road.route, axis=0), axis=1).sum()
    along = np.arange(road.first_s, road.first_s + length, _ROUTE_SPACING)
    heights = road.height_at(along).tolist()
    route = [(*route_point(world.stage.route, s)[:2], z) for s, z in zip(along, heights, strict=True)]
    return CarlaMap(town, None if town else _fit_for_carla(opendrive(world)), route)


def _fit_for_carla(text: str) -> str:
    root = parse_document(text.encode(), "the road").root
    for lane in root.iterfind(".//laneSection/*/lane"):
        if lane.get("type", "").lower() == "sidewalk":  # CARLA raises it by 15 cm, and walkers stick at the kerb
            lane.set("type", "shoulder")
        if lane.find("roadMark") is None:  # BehaviorAgent raises beside a lane that has none
            etree.SubElement(lane, "roadMark", sOffset="0", type="none", laneChange="none")
    return etree.tostring(root, encoding="unicode")
