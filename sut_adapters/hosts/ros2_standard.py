"""Objects and answers in the messages that come with ROS 2. It has the same names as ros2_autoware.py."""

from __future__ import annotations

from builtin_interfaces.msg import Time
from geometry_msgs.msg import AccelStamped, Point, Vector3
from line_protocol import Message
from nav_msgs.msg import Path
from ros2_clock import SECOND
from ros2_messages import HEIGHT, check_trajectory, nanoseconds, orientation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

ANSWERS = {"control": AccelStamped, "trajectory": Path}
_ORANGE = ColorRGBA(r=1.0, g=0.5, a=1.0)


class Objects:
    """A body and an arrow for each actor, built once and then filled in."""

    def __init__(self) -> None:
        self._header = Header(frame_id="map")
        self._first = Marker(header=self._header, action=Marker.DELETEALL)  # bears the stamp when nobody is seen
        self._known: dict[int, tuple[Marker, Marker]] = {}

    def at(self, time: Time, actors: list[Message], seed: int) -> MarkerArray:
        self._header.stamp, markers = time, [self._first]
        for actor in actors:
            if actor["id"] not in self._known:
                self._known[actor["id"]] = self._describe(actor)
            body, arrow = self._known[actor["id"]]
            x, y = actor["x"], actor["y"]
            body.pose.position, body.pose.orientation = Point(x=x, y=y, z=HEIGHT / 2), orientation(actor["heading"])
            arrow.points = [Point(x=x, y=y), Point(x=x + actor["vx"], y=y + actor["vy"])]
            markers += [body, arrow]
        return MarkerArray(markers=markers)

    def _describe(self, actor: Message) -> tuple[Marker, Marker]:
        shared = {"header": self._header, "id": actor["id"], "color": _ORANGE}
        shape = Marker.CYLINDER if actor["kind"] == "pedestrian" else Marker.CUBE
        body = Marker(
            ns=actor["kind"], type=shape, scale=Vector3(x=actor["length"], y=actor["width"], z=HEIGHT), **shared
        )
        return body, Marker(ns="velocity", type=Marker.ARROW, scale=Vector3(x=0.1, y=0.2), **shared)


def stamp_of(answer: AccelStamped | Path) -> Time:
    return answer.header.stamp


def read_control(control: AccelStamped, ego: Message, period: float) -> Message:
    return {"acceleration": control.accel.linear.x}


def read_trajectory(path: Path, ego: Message, wheelbase: float) -> list[list[float]]:
    check_trajectory(path.header, len(path.poses))
    now = nanoseconds(path.header.stamp)
    return [
        [(nanoseconds(one.header.stamp) - now) / SECOND, one.pose.position.x, one.pose.position.y] for one in path.poses
    ]
