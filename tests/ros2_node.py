"""A node for the tests, run under ROS's Python: ros2_node.py MESSAGES ANSWER FILE [mismatched].

It appends what it hears to FILE. Its answer carries the step's speed, between two wrong ones that bear another step's
stamp or repeat this one's. At the speeds named below it misbehaves.
"""

import json
import math
import os
import sys

import rclpy
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import AccelStamped, AccelWithCovarianceStamped, Point, Pose, PoseStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

EXITS, LAGS, GIVES_NAN, GIVES_ONLY_SPEEDS = 91, 92, 93, 4
messages, answer, file, *mismatched = sys.argv[1:]
if messages == "autoware":
    from autoware_control_msgs.msg import Control
    from autoware_perception_msgs.msg import PredictedObjects
    from autoware_planning_msgs.msg import Trajectory, TrajectoryPoint


def plain(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, list):
        return [plain(one) for one in value]
    return value.tolist() if hasattr(value, "tolist") else value


def note(role, message):
    with open(file, "a") as log:
        print(json.dumps([role, plain(message)]), file=log)


def standard_answer(stamp, speed):
    header = Header(stamp=stamp, frame_id="map")
    if answer == "control":
        control = AccelStamped(header=header)
        control.accel.linear.x = speed
        return control
    times = [Time(sec=stamp.sec + second, nanosec=stamp.nanosec) for second in range(3)]
    poses = [Pose(position=Point(x=speed * second, y=1.0)) for second in range(3)]
    stamped = [PoseStamped(header=Header(stamp=time), pose=pose) for time, pose in zip(times, poses, strict=True)]
    return Path(header=header, poses=stamped)


def autoware_answer(stamp, speed):
    if answer == "control":
        control = Control(stamp=stamp)
        control.lateral.steering_tire_angle, control.longitudinal.velocity = 0.25, speed + 1
        control.longitudinal.acceleration = 0.0 if speed == GIVES_ONLY_SPEEDS else speed
        return control
    points = [
        TrajectoryPoint(
            time_from_start=Duration(sec=0 if speed == GIVES_ONLY_SPEEDS else second),
            pose=Pose(position=Point(x=speed * second, y=1.0)),
            longitudinal_velocity_mps=speed,
        )
        for second in range(3)
    ]
    return Trajectory(header=Header(stamp=stamp, frame_id="map"), points=points)


def on_message(role, message):
    note(role, message)
    latest[role] = message
    if len(latest) < 4:
        return
    stamp, speed, objects = latest["odometry"].header.stamp, latest["odometry"].twist.twist.linear.x, latest["objects"]
    objects = objects if messages == "autoware" else objects.markers[0]
    if stamp == latest["clock"].clock == latest["acceleration"].header.stamp == objects.header.stamp:
        if speed == EXITS:
            print("the last words of the node", flush=True)
            os._exit(7)
        publisher.publish(make_answer(Time(sec=stamp.sec - 1), -1.0))
        if speed != LAGS:
            publisher.publish(make_answer(stamp, math.nan if speed == GIVES_NAN else speed))
            publisher.publish(make_answer(stamp, -2.0))


def on_reset(request, response):
    note("reset", os.getpid())
    response.success = True
    return response


rclpy.init()
node, latest = rclpy.create_node("scripted"), {}
make_answer = autoware_answer if messages == "autoware" else standard_answer
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
topic = "/control/command/control_cmd" if answer == "control" else "/planning/trajectory"
publisher = node.create_publisher(type(make_answer(Time(), 0.0)), topic, qos_profile_sensor_data if mismatched else 10)
node.create_subscription(Path, "/carla_ast/route", lambda route: note("route", route), latched)
node.create_service(Trigger, "/carla_ast/reset", on_reset)
for role, kind, topic, quality in (
    ("clock", Clock, "/clock", qos_profile_sensor_data),
    ("odometry", Path if mismatched else Odometry, "/renamed/odometry", 10),
    ("acceleration", AccelWithCovarianceStamped, "/localization/acceleration", latched if mismatched else 10),
    (
        "objects",
        PredictedObjects if messages == "autoware" else MarkerArray,
        "/perception/object_recognition/objects",
        10,
    ),
):
    node.create_subscription(kind, topic, lambda message, role=role: on_message(role, message), quality)
rclpy.spin(node)
