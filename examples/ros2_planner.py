"""my_planner.py as a ROS 2 node, to copy. It does not steer, so the car keeps to its route.

carla-ast run --sut ros2 --sut-arg "launch=python3 examples/ros2_planner.py" --out runs/ros

Without Autoware's messages, add `--standard` to the node's command, and give `--sut-arg messages=standard`.
"""

import json
import math
import sys
from typing import Any

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import AccelStamped, Point
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray


class Planner(Node):
    def __init__(self, messages: "AutowareMessages | StandardMessages") -> None:
        super().__init__("planner")
        self.messages, self.scene = messages, dict[str, Any]()
        self.odometry: Odometry | None = None
        self.objects: tuple[Time, list[Point]] | None = None
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "/carla_ast/scene", self.on_scene, latched)
        self.create_subscription(Odometry, "/localization/kinematic_state", self.on_odometry, 10)
        self.create_subscription(messages.objects, "/perception/object_recognition/objects", self.on_objects, 10)
        self.create_service(Trigger, "/carla_ast/reset", self.on_reset)
        self.commands = self.create_publisher(messages.control, "/control/command/control_cmd", 10)

    def on_scene(self, scene: String) -> None:
        self.scene = json.loads(scene.data)
        self.route = np.array([complex(x, y) for x, y in self.scene["route"]])

    def on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """A new episode begins: forget the last one here."""
        self.odometry = self.objects = None
        response.success = True
        return response

    def on_odometry(self, odometry: Odometry) -> None:
        self.odometry = odometry
        self.answer()

    def on_objects(self, objects: Any) -> None:
        self.objects = self.messages.read(objects)
        self.answer()

    def answer(self) -> None:
        """Topics arrive in any order, so wait until both are of one step, and give the answer that step's stamp."""
        if self.scene and self.odometry and self.objects and self.odometry.header.stamp == self.objects[0]:
            stamp, positions = self.objects
            self.commands.publish(self.messages.command(stamp, self.plan(self.odometry, positions)))

    def plan(self, odometry: Odometry, positions: list[Point]) -> float:
        pose, twist = odometry.pose.pose, odometry.twist.twist
        # Odometry is of the rear axle, which is half a wheelbase behind the centre.
        heading, ahead = 2 * math.atan2(pose.orientation.z, pose.orientation.w), self.scene["wheelbase"] / 2
        speed = math.hypot(twist.linear.x, twist.angular.z * ahead)
        ego_s, _ = self.locate(pose.position.x + ahead * math.cos(heading), pose.position.y + ahead * math.sin(heading))
        stopping_distance = 6 + speed**2 / 10
        for position in positions:
            s, d = self.locate(position.x, position.y)
            if 0 < s - ego_s < stopping_distance and abs(d) < 1.75:
                return -8.0
        return min(2.0, self.scene["speed_limit"] - speed)

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """The distance along the route, and the offset to the left of it."""
        segments = np.diff(self.route)
        lengths = abs(segments)
        local = (complex(x, y) - self.route[:-1]) * (segments / lengths).conj()
        nearest = abs(local - local.real.clip(0, lengths)).argmin()
        return lengths[:nearest].sum() + local[nearest].real, local[nearest].imag


class AutowareMessages:
    def __init__(self) -> None:
        from autoware_control_msgs.msg import Control
        from autoware_perception_msgs.msg import PredictedObjects

        self.objects, self.control = PredictedObjects, Control

    def read(self, seen: Any) -> tuple[Time, list[Point]]:
        return seen.header.stamp, [one.kinematics.initial_pose_with_covariance.pose.position for one in seen.objects]

    def command(self, stamp: Time, acceleration: float) -> Any:
        control = self.control(stamp=stamp)
        control.longitudinal.acceleration, control.longitudinal.is_defined_acceleration = acceleration, True
        return control


class StandardMessages:
    objects, control = MarkerArray, AccelStamped

    def read(self, seen: MarkerArray) -> tuple[Time, list[Point]]:
        first, *markers = seen.markers
        return first.header.stamp, [marker.pose.position for marker in markers if marker.ns != "velocity"]

    def command(self, stamp: Time, acceleration: float) -> AccelStamped:
        control = AccelStamped(header=Header(stamp=stamp, frame_id="base_link"))
        control.accel.linear.x = acceleration
        return control


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Planner(StandardMessages() if "--standard" in sys.argv else AutowareMessages()))
    except (KeyboardInterrupt, Exception):
        if rclpy.ok():  # else it was told to stop, which rclpy reports by one of several errors
            raise
