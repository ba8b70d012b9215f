"""Checks exported roads with CARLA's reader. It reads a JSON list of (road file, places of actors, the ego's pose)."""

import json
import math
import sys
from pathlib import Path

import carla

for file, places, (x, y, heading) in json.load(sys.stdin):
    road_map = carla.Map("road", Path(file).read_text())
    for place in places:
        assert road_map.get_waypoint(carla.Location(place[0], -place[1]), False, carla.LaneType.Any), file
    own = road_map.get_waypoint(carla.Location(x, -y))
    assert own.transform.location.distance(carla.Location(x, -y)) < 0.01, file
    assert math.cos(math.radians(own.transform.rotation.yaw) + heading) > 0.999, file
    routable = {(begin.road_id, begin.section_id, begin.lane_id) for begin, _ in road_map.get_topology()}
    assert (own.road_id, own.section_id, own.lane_id) in routable, file
    print(file)
