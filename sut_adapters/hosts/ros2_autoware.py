"""Objects and answers in Autoware's messages (autoware_msgs 1.13)."""

from __future__ import annotations

import math
import struct

from autoware_control_msgs.msg import Control
from autoware_perception_msgs.msg import ObjectClassification, PredictedObject, PredictedObjects, PredictedPath, Shape
from autoware_planning_msgs.msg import Trajectory
from axle import rear_axle
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Vector3
from line_protocol import Message, SettingError
from ros2_clock import SECOND
from ros2_messages import HEIGHT, check_trajectory, nanoseconds, orientation
from ros2_timing import timed
from std_msgs.msg import Header

ANSWERS = {"control": Control, "trajectory": Trajectory}
_LABELS = {
    "pedestrian": ObjectClassification.PEDESTRIAN,
    "cyclist": ObjectClassification.BICYCLE,
    "vehicle": ObjectClassification.CAR,
}
_PATH_STEP, _PATH_POSES = 0.5, 21  # s between poses; so a prediction covers 10 s


class Objects:
    """Each actor's message is built once and then filled in, since its poses are slow to build."""

    def __init__(self) -> None:
        self._known: dict[int, PredictedObject] = {}

    def at(self, time: Time, actors: list[Message], seed: int) -> PredictedObjects:
        for actor in actors:
            if actor["id"] not in self._known:
                self._known[actor["id"]] = _describe(actor)
            one = self._known[actor["id"]]
            # New in each episode, so that no track carries over, and yet the same in a replay.
            one.object_id.uuid[:] = list(struct.pack(">QQ", actor["id"], seed % 2**64))
            _move(one, actor)
        objects = [self._known[actor["id"]] for actor in actors]
        return PredictedObjects(header=Header(stamp=time, frame_id="map"), objects=objects)


def _describe(actor: Message) -> PredictedObject:
    label = _LABELS.get(actor["kind"], ObjectClassification.UNKNOWN)
    one = PredictedObject(
        existence_probability=1.0, classification=[ObjectClassification(label=label, probability=1.0)]
    )
    one.shape.type = Shape.CYLINDER if actor["kind"] == "pedestrian" else Shape.BOUNDING_BOX
    one.shape.dimensions = Vector3(x=actor["length"], y=actor["width"], z=HEIGHT)
    poses = [Pose(position=Point(z=HEIGHT / 2)) for _ in range(_PATH_POSES)]
    time_step = Duration(nanosec=round(_PATH_STEP * SECOND))
    one.kinematics.initial_pose_with_covariance.pose = poses[0]
    one.kinematics.predicted_paths = [PredictedPath(path=poses, time_step=time_step, confidence=1.0)]
    return one


def _move(one: PredictedObject, actor: Message) -> None:
    """Poses are in the map's frame. Velocity and acceleration are in the object's own."""
    motion, facing = one.kinematics, orientation(actor["heading"])
    x, y, vx, vy = actor["x"], actor["y"], actor["vx"], actor["vy"]
    for index, pose in enumerate(motion.predicted_paths[0].path):
        position, ahead = pose.position, index * _PATH_STEP
        position.x, position.y, pose.orientation = x + vx * ahead, y + vy * ahead, facing
    cos, sin = math.cos(actor["heading"]), math.sin(actor["heading"])
    for vector, east, north in (
        (motion.initial_twist_with_covariance.twist.linear, vx, vy),
        (motion.initial_acceleration_with_covariance.accel.linear, actor["ax"], actor["ay"]),
    ):
        vector.x, vector.y = cos * east + sin * north, cos * north - sin * east


def stamp_of(answer: Control | Trajectory) -> Time:
    return answer.stamp if isinstance(answer, Control) else answer.header.stamp


def read_control(control: Control, ego: Message, period: float) -> Message:
    asked = control.longitudinal
    # A controller may fill in the acceleration and forget its flag.
    has_acceleration = asked.is_defined_acceleration or asked.acceleration != 0.0
    acceleration = asked.acceleration if has_acceleration else (asked.velocity - ego["speed"]) / period
    angle = control.lateral.steering_tire_angle
    steers = angle != 0.0 or nanoseconds(control.lateral.stamp) != 0  # else `lateral` was left empty
    return {"acceleration": acceleration, "steering": angle} if steers else {"acceleration": acceleration}


def read_trajectory(trajectory: Trajectory, ego: Message, wheelbase: float) -> list[list[float]]:
    points = trajectory.points
    check_trajectory(trajectory.header, len(points))
    times = [nanoseconds(point.time_from_start) / SECOND for point in points]
    if all(earlier < later for earlier, later in zip(times, times[1:])):
        return [[time, point.pose.position.x, point.pose.position.y] for time, point in zip(times, points)]
    # The car does not reverse.
    path = [(one.pose.position.x, one.pose.position.y, max(one.longitudinal_velocity_mps, 0.0)) for one in points]
    if not all(math.isfinite(sum(row)) for row in path):
        raise SettingError("The node's trajectory has a position or a speed that is not finite.")
    return timed(path, *rear_axle(ego, wheelbase))
