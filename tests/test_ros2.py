"""The ROS 2 bridge, with a real rclpy. Autoware's messages are in no registry, so their tests need a build of them."""

import math
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from planners import play_with, some_trials
from pytest import approx  # noqa: PT013
from ros2_sandbox import Sandbox

import carla_ast
from carla_ast.errors import InputError
from carla_ast.state import EGO, HEADING
from carla_ast.support.child import ChildLost
from carla_ast.sut_adapters.hosts.ros2_timing import timed

ROOT = Path(__file__).parents[1]
HOSTS = ROOT / "sut_adapters/hosts"
EXITS, LAGS, GIVES_NAN, GIVES_ONLY_SPEEDS = 91.0, 92.0, 93.0, 4.0  # the speeds at which the scripted node does so
NORTH = math.pi / 2
# It faces north, moves north-east and speeds up to the east.
WALKER = {"id": 3, "kind": "pedestrian", "length": 0.6, "width": 0.6, "heading": NORTH}
WALKER |= {"x": 5.0, "y": 30.0, "vx": 1.0, "vy": 2.0, "ax": 0.5, "ay": 0.0}
CAR = WALKER | {"id": 4, "kind": "vehicle", "length": 4.5, "width": 1.8}


@pytest.fixture
def ros(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("ROS_DOMAIN_ID", "5")
    with Sandbox(tmp_path) as sandbox:
        yield sandbox


@pytest.fixture
def autoware(ros):
    if not ros.has("autoware_perception_msgs"):
        pytest.skip("ROS2_PYTHON has no autoware_msgs")
    return ros


def xy(vector):
    return vector["x"], vector["y"]


def seconds(stamp):
    return stamp["sec"] + stamp["nanosec"] / 1e9


def last_words(bridge, **step):
    with pytest.raises(ChildLost) as lost:
        bridge.step(**step)
    bridge.child.close()
    return lost.value.status, bridge.child.last_words


@pytest.mark.parametrize(("messages", "tolerance"), [("standard", 1e-9), ("autoware", 1e-5)])  # Control has float32
def test_the_example_node_drives_as_the_python_planner_does_on_two_workers(crosswalk, request, messages, tolerance):
    ros = request.getfixturevalue("autoware" if messages == "autoware" else "ros")
    launch = shlex.join([ros.inner_python, str(ROOT / "examples/ros2_planner.py"), f"--{messages}"])
    trials = some_trials(crosswalk, 6)
    trials.starts[::2, EGO, 1] += 0.5  # so that the car steers, and its centre and rear axle differ in speed
    played = play_with(crosswalk, "ros2", trials, 2, python=str(ros.python), messages=messages, launch=launch)
    by_class = play_with(crosswalk, f"{ROOT}/examples/my_planner.py:MyPlanner", trials, 0).episodes
    assert not played.faults
    assert played.reruns == 0
    by_node = played.episodes
    assert by_node.endings.tolist() == by_class.endings.tolist()
    assert np.ptp(by_class.frames(0)[:, EGO, HEADING]) > 0
    assert by_node.calls.tolist() == by_class.calls.tolist()
    for row in range(len(trials)):
        np.testing.assert_allclose(by_node.frames(row), by_class.frames(row), rtol=0, atol=tolerance)
    assert min(by_class.commands[row, : by_class.steps[row], 0, 0].min() for row in range(len(trials))) == -8


def test_a_launched_node_from_its_start_to_its_exit(ros, monkeypatch, subtests):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    bridge = ros.bridge(ros.node_arguments(), deterministic=False)
    assert (bridge.greeting["episodes_at_once"], bridge.greeting["deterministic"]) == (1, False)

    with subtests.test("only the loopback address is bound, and no multicast group is joined"):
        assert {row[1].split(":")[0] for row in ros.table("udp")} == {"0100007F"}
        assert ros.table("udp6") == ros.table("tcp") == []
        assert [row[0] for row in ros.table("igmp") if len(row[0]) == 8] == ["010000E0"]  # the kernel's own, 224.0.0.1

    with subtests.test("a late or a repeated answer is never taken"):
        for episode in range(3):
            bridge.reset()
            for step in range(3):
                speed = 10.0 * episode + step
                assert bridge.step(0.2 * step, speed=speed) == {"acceleration": speed}

    with subtests.test("the node hears each reset and then each step once, and its time only rises"):
        heard = [one if isinstance(one, int) else seconds(one["clock"]) for one in ros.heard("reset", "clock")]
        assert [isinstance(one, int) for one in heard[-12:]] == [True, False, False, False] * 3
        assert np.diff([one for one in heard if isinstance(one, float)]).min() == approx(0.2)

    with subtests.test("odometry is of the rear axle, in the car's own frame"):
        # tan(steering) / 2 = 3 / 4, so four fifths of the centre's speed are forward.
        ego = {"x": 2.0, "y": 20.0, "heading": NORTH, "speed": 10.0, "acceleration": -5.0}
        bridge.step(0.6, [WALKER, CAR], steering=math.atan(1.5), **ego)
        odometry, acceleration = ros.heard("odometry")[-1], ros.heard("acceleration")[-1]
        pose, twist = odometry["pose"]["pose"], odometry["twist"]["twist"]
        assert (odometry["header"]["frame_id"], odometry["child_frame_id"]) == ("map", "base_link")
        assert xy(pose["position"]) == approx((2, 18.5))
        assert pose["orientation"] == approx({"x": 0, "y": 0, "z": 0.5**0.5, "w": 0.5**0.5})
        assert (*xy(twist["linear"]), twist["angular"]["z"]) == approx((8, 0, 4))  # on a circle of 2 m
        assert xy(acceleration["accel"]["accel"]["linear"]) == approx((-4, 32))

    with subtests.test("markers and the route"):
        _, walker, arrow, car, _ = ros.heard("objects")[-1]["markers"]
        assert (walker["ns"], walker["id"], walker["type"], xy(walker["pose"]["position"])) == (
            "pedestrian",
            3,
            3,
            (5, 30),
        )
        assert (arrow["id"], [xy(point) for point in arrow["points"]]) == (3, [(5, 30), (6, 32)])
        assert (car["ns"], car["type"], xy(car["scale"])) == ("vehicle", 1, (4.5, 1.8))
        assert [xy(one["pose"]["position"]) for one in ros.heard("route")[0]["poses"]] == [(0, 1), (0, 101)]

    with subtests.test("NaN fails the episode alone"):
        assert bridge.step(0.8, speed=GIVES_NAN)["error"].startswith(
            "The node's answer has a number that is not finite"
        )

    began = time.monotonic()
    assert last_words(bridge, time=1.0, speed=EXITS) == (
        7,
        "the last words of the node\nThe ROS node exited with status 7.",
    )
    assert time.monotonic() - began < 4  # the time-out is 8 s


def test_a_running_node_serves_one_bridge_at_a_time_and_its_clock_goes_on(ros, monkeypatch):
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", str(HOSTS / "ros2_fastdds.txt"))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")
    ros.start([ros.python, *ros.node_arguments("standard", "trajectory")], {})
    first = ros.bridge(answer="trajectory")
    first.reset()
    assert first.step(60.0, speed=5.0) == {"trajectory": [[0, 0, 1], [1, 5, 1], [2, 10, 1]], "rear_axle": True}
    assert "Another bridge is using ROS domain 5" in ros.bridge(answer="trajectory").greeting["error"]
    first.child.close()

    # With `any` the settings above hold, which keep it on the loopback address too.
    intruder = ros.bridge(network="any", odometry="/planning/trajectory", trajectory="/unused")
    assert intruder.greeting["error"].startswith("Something else publishes on /planning/trajectory")
    intruder.child.close()

    second = ros.bridge(answer="trajectory", step_timeout=1.25)
    second.reset()
    status, words = last_words(second, speed=LAGS)
    assert status == 1
    assert words.startswith("No answer came on /planning/trajectory (nav_msgs/msg/Path) within 1 s.")
    heard, asked = map(float, re.search(r"stamped ([\d.]+\d), and the step ([\d.]+\d)", words).groups())
    assert asked - heard == 1
    assert np.diff([seconds(one["clock"]) for one in ros.heard("clock")]).min() > 0


def test_silence_names_each_mismatch_and_the_node_ends_with_the_bridge(ros):
    bridge = ros.bridge(ros.node_arguments("standard", "control", "mismatched"), step_timeout=0.9, objects="/elsewhere")
    for cause in (
        "No answer came on /control/command/control_cmd (geometry_msgs/msg/AccelStamped)",
        "The node scripted publishes there with a best-effort QoS.",
        "expects the type nav_msgs/msg/Path on /renamed/odometry, which has nav_msgs/msg/Odometry.",
        "must subscribe to /localization/acceleration with a volatile QoS.",
        "Nothing subscribes to /elsewhere",
    ):
        assert cause in bridge.greeting["error"]
    assert bridge.child.wait(10) == 0
    assert ros.table("udp") == []


def test_a_middleware_that_cannot_be_confined_is_refused():
    code = "import ros2_network; ros2_network.keep_to_loopback('rmw_cyclonedds_cpp')"
    refusal = subprocess.run([sys.executable, "-c", code], cwd=HOSTS, capture_output=True, text=True).stderr
    assert "SettingError: The bridge cannot keep rmw_cyclonedds_cpp to this machine." in refusal


def test_missing_autoware_messages_are_named(ros):
    if ros.has("autoware_control_msgs"):
        pytest.skip("ROS2_PYTHON has autoware_msgs")
    assert re.search("lacks Autoware's messages.*messages=standard", ros.bridge(messages="autoware").greeting["error"])


def test_autowares_objects_and_control(autoware):
    bridge = autoware.bridge(autoware.node_arguments("autoware"), messages="autoware")
    for seed in (1, 2, 1):
        bridge.reset(seed)
        assert bridge.step(actors=[WALKER, CAR], speed=2.0) == {"acceleration": 2, "steering": 0.25}
    steps = [message["objects"] for message in autoware.heard("objects")[-3:]]
    first, second, again = ([tuple(one["object_id"]["uuid"]) for one in step] for step in steps)
    assert first == again
    assert len({*first, *second}) == 4
    walker, car = steps[-1]
    assert [(one["classification"][0]["label"], one["shape"]["type"]) for one in (walker, car)] == [(7, 1), (1, 0)]
    assert xy(car["shape"]["dimensions"]) == (4.5, 1.8)
    motion = walker["kinematics"]
    assert xy(motion["initial_pose_with_covariance"]["pose"]["position"]) == (5, 30)
    assert xy(motion["initial_twist_with_covariance"]["twist"]["linear"]) == approx((2, -1))
    assert xy(motion["initial_acceleration_with_covariance"]["accel"]["linear"]) == approx((0, -0.5))
    [path] = motion["predicted_paths"]
    assert (seconds(path["time_step"]), len(path["path"]), xy(path["path"][-1]["position"])) == (0.5, 21, (15, 50))
    # It asks for 1 m/s more, in a step of 0.2 s.
    assert bridge.step(0.2, speed=GIVES_ONLY_SPEEDS)["acceleration"] == approx(5)


def test_autowares_trajectory_with_and_without_times(autoware):
    bridge = autoware.bridge(
        autoware.node_arguments("autoware", "trajectory"), messages="autoware", answer="trajectory"
    )
    bridge.reset()
    assert bridge.step(speed=5.0) == {"trajectory": [[0, 0, 1], [1, 5, 1], [2, 10, 1]], "rear_axle": True}
    assert bridge.step(0.2, x=3.5, speed=GIVES_ONLY_SPEEDS)["trajectory"] == [[0, 2, 1], [0.5, 4, 1], [1.5, 8, 1]]


@pytest.mark.parametrize(
    ("speeds", "x", "expected"),
    [
        ((10, 10, 10, 10), 15, [(0, 15), (0.5, 20), (1.5, 30)]),  # it begins behind the car
        ((10, 10, 0, 10), 0, [(0, 0), (1, 10), (3, 20), (4, 20)]),  # nothing after a stop counts
        ((10, 0, 10, 10), 10, [(0, 10), (2, 20), (3, 30)]),  # setting off
        ((10, 0, 0, 10), 15, [(0, 15), (1, 15)]),  # past the stop
        ((10, 10, 10, 10), 35, [(0, 30), (1, 30)]),  # past the end
    ],
)
def test_a_trajectory_of_speeds_is_given_times(speeds, x, expected):
    points = [(10.0 * index, 0.0, speed) for index, speed in enumerate(speeds)]
    assert timed(points, x, 0.5) == [[time, along, 0] for time, along in expected]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"python": sys.executable}, "cannot import ROS 2 .No module named 'rclpy'"),
        ({"answer": "path"}, "answer must be control or trajectory, not 'path'"),
        ({"network": True}, "network must be loopback or any"),
        ({"deterministic": "no"}, "deterministic must be true or false"),
        ({"planning_period": 0}, "planning_period must be seconds above 0"),
        ({"domain": 233}, "domain must be a whole number from 0 to 232"),
        ({"launch": ""}, "launch must be the command"),
        ({"odometry": "odom"}, "odometry must be a full name"),
        ({"odometry": "/clock"}, "also the name for clock"),
        ({"odom": "/odom"}, "there is no 'odom'. Its settings: python, .*odometry"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        carla_ast.doctor("ros2", sut_args={"python": sys.executable} | settings, quiet=True)
