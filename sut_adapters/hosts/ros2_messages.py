"""The messages that are the same with and without Autoware. `map` is our frame, and `base_link` the rear axle."""

from __future__ import annotations

import json
import math
from typing import Any

from axle import forward_share, rear_axle
from builtin_interfaces.msg import Time
from geometry_msgs.msg import AccelWithCovarianceStamped, Point, Pose, PoseStamped, Quaternion
from line_protocol import Message, SettingError
from nav_msgs.msg import Odometry, Path
from ros2_clock import SECOND
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header, String

HEIGHT = 1.7  # m, of every object: our world is flat


def time_of(stamp: int) -> Time:
    return Time(sec=stamp // SECOND, nanosec=stamp % SECOND)


def nanoseconds(time: Any) -> int:
    """Of a Time or a Duration."""
    return time.sec * SECOND + time.nanosec


def orientation(heading: float) -> Quaternion:
    return Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))


def check_trajectory(header: Header, points: int) -> None:
    if header.frame_id not in ("map", ""):
        raise SettingError(f"The node's trajectory is in the frame {header.frame_id!r}, and must be in 'map'.")
    if points < 2:
        raise SettingError(f"The node's trajectory needs two or more points, and has {points}.")


def latched(scene: Message) -> dict[str, Any]:
    header, route = Header(frame_id="map"), scene["route"]
    headings = [math.atan2(y1 - y0, x1 - x0) for (x0, y0), (x1, y1) in zip(route, route[1:])]
    poses = [
        PoseStamped(header=header, pose=Pose(position=Point(x=x, y=y), orientation=orientation(heading)))
        for (x, y), heading in zip(route, headings + headings[-1:])
    ]
    return {"route": Path(header=header, poses=poses), "scene": String(data=json.dumps(scene))}


class EgoMessages:
    """They are filled in anew at each step, which takes a fraction of the time of building them."""

    def __init__(self, wheelbase: float) -> None:
        self._wheelbase = wheelbase
        self._odometry = Odometry(header=Header(frame_id="map"), child_frame_id="base_link")
        self._acceleration = AccelWithCovarianceStamped(header=Header(frame_id="base_link"))

    def at(self, time: Time, ego: Message) -> dict[str, Any]:
        """In the order of sending. The clock is last, since it sets off the timers that read the rest."""
        pose, twist, accel = self._odometry.pose.pose, self._odometry.twist.twist, self._acceleration.accel.accel
        self._odometry.header.stamp = self._acceleration.header.stamp = time
        pose.position.x, pose.position.y = rear_axle(ego, self._wheelbase)
        pose.orientation = orientation(ego["heading"])
        forward = forward_share(ego)
        twist.linear.x = forward * ego["speed"]
        # Not the step's `yaw_rate`, which is a mean over the last step and so does not fit the present speed.
        twist.angular.z = twist.linear.x * math.tan(ego["steering"]) / self._wheelbase
        accel.linear.x, accel.linear.y = forward * ego["acceleration"], twist.linear.x * twist.angular.z
        return {"acceleration": self._acceleration, "odometry": self._odometry, "clock": Clock(clock=time)}
