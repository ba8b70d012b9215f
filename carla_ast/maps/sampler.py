"""Run as a script: evaluates lanes with CARLA's OpenDRIVE reader, in a process that may crash without harm.

The folder given holds map.xodr and queries.npy (road, lane, s). poses.npy is written beside them: x, y, z, the lane's
heading and its width, in a right-handed frame; NaN where CARLA has no such lane.
"""

import sys
from pathlib import Path

import numpy as np


def sample(folder: Path) -> None:
    import carla

    road_map = carla.Map("map", (folder / "map.xodr").read_text(encoding="utf-8"))
    queries = np.load(folder / "queries.npy")
    poses = np.full((len(queries), 5), np.nan)
    for row, query in enumerate(queries):
        road, lane, s = query.tolist()
        if waypoint := road_map.get_waypoint_xodr(int(road), int(lane), s):
            pose = waypoint.transform
            place = pose.location
            poses[row] = place.x, -place.y, place.z, -pose.rotation.yaw, waypoint.lane_width
    poses[:, 3] = np.radians(poses[:, 3])
    np.save(folder / "poses.npy", poses)


if __name__ == "__main__":
    sample(Path(sys.argv[1]))
