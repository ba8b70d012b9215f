"""What a step through the ROS 2 bridge costs above ROS's bare round trip of the same messages.

    python benchmarks/ros2_round_trip.py PYTHON_WITH_RCLPY [autoware|standard] [SCENARIO]

Each side has a copy of the example node. Ours is a whole step: the twin, the line protocol, the bridge, ROS, the node
and a share of the resets. The bare side only stamps and publishes ready-made messages with as many actors, and waits
for the answer. They take short turns, so that other load on the machine falls on both. This file also runs under ROS's
Python, as the bare side, which is why its imports are inside the functions.
"""

import contextlib
import dataclasses
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[1]
_TURNS = 40  # of one episode each


def compare(python: str, messages: str = "autoware", scenario: str = "crosswalk") -> None:
    import numpy as np

    import carla_ast
    from carla_ast.adversary.manoeuvres import Manoeuvres
    from carla_ast.scenario.world import World
    from carla_ast.simulation.setup import Setup
    from carla_ast.simulation.trials import Trials, play
    from carla_ast.sut.specs import load_planner
    from carla_ast.sut.views import Views

    node = [python, str(_ROOT / "examples/ros2_planner.py"), f"--{messages}"]
    settings = {"python": python, "messages": messages, "launch": shlex.join(node)}
    world = World(carla_ast.load_scenario(scenario))
    rng = np.random.default_rng(0)
    legs = rng.uniform([0, -1, -1], [3, 1, 2], (_TURNS, world.actors, 3, 3))
    trials = Trials(Manoeuvres(), world.draw_starts(rng, _TURNS), np.arange(_TURNS), legs)
    seen = _observations(world, trials)
    fullest = max((step for episode in seen for step in episode), key=lambda step: len(step["actors"]))
    counts = [json.dumps([len(step["actors"]) for step in episode]) for episode in seen]
    ours, bare, steps = [], [], []
    with (
        contextlib.closing(Setup(world, "ros2", settings).open()) as simulator,
        subprocess.Popen(
            [python, __file__, "--bare"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as other,
    ):
        assert other.stdin
        assert other.stdout
        given = [load_planner("ros2")(**settings).settings, dataclasses.asdict(Views(world).scene(0)), fullest]
        play(simulator, trials[:1])  # loads the kernels
        print(json.dumps(given), file=other.stdin, flush=True)
        other.stdout.readline()
        processor = -np.array([_processor_seconds(os.getpid()), _processor_seconds(other.pid)])
        for turn, actors in zip(trials.in_chunks(1), counts, strict=True):
            began = time.perf_counter()
            steps.append(int(play(simulator, turn).calls.sum()))
            ours.append((time.perf_counter() - began) / steps[-1])
            print(actors, file=other.stdin, flush=True)
            bare.append(float(other.stdout.readline()))
        processor += [_processor_seconds(os.getpid()), _processor_seconds(other.pid)]
    both, bare_only = 1e3 * processor / sum(steps)
    print(
        f"{messages} messages, {scenario}, up to {len(fullest['actors'])} seen. In ms a step, over {sum(steps)} steps:"
    )
    for name, seconds, busy in (
        ("Bare ROS", bare, bare_only),
        ("Through the bridge", ours, both - bare_only),
        ("Difference", list(np.subtract(ours, bare)), both - 2 * bare_only),
    ):
        low, median, high = (1e3 * value for value in statistics.quantiles(seconds))
        print(f"{name:20} processor {busy:5.2f}; elapsed {median:5.2f}, with quartiles {low:.2f} and {high:.2f}")


def _observations(world: Any, trials: Any) -> list[list[dict[str, Any]]]:
    """By episode and step, as the node's twin in Python gets them."""
    from carla_ast.simulation.setup import Setup
    from carla_ast.simulation.trials import play
    from carla_ast.sut.specs import load_planner

    planner, seen = load_planner(f"{_ROOT}/examples/my_planner.py:MyPlanner"), list[list[dict[str, Any]]]()

    def step(self: Any, obs: Any) -> Any:
        seen[-1].append(dataclasses.asdict(obs))
        return planner.step(self, obs)

    with contextlib.closing(Setup(world, type("Watched", (planner,), {"step": step})).open()) as simulator:
        for trial in trials.in_chunks(1):
            seen.append([])
            play(simulator, trial)
    return seen


def _processor_seconds(pid: int) -> float:
    """Of a process and its descendants, on Linux. Unlike elapsed time, it hardly grows when others use the machine."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(map(_processor_seconds, map(int, children)))


def serve_bare() -> None:
    """Each line that it reads has the number of actors in each step of an episode. It prints a step's mean time."""
    sys.path.insert(0, str(_ROOT / "sut_adapters/hosts"))
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from ros2_launch import LaunchedNode
    from ros2_messages import EgoMessages, latched, time_of
    from ros2_network import Domain, keep_to_loopback

    settings, scene, step = json.loads(input())
    dialect, topics = __import__(f"ros2_{settings['messages']}"), settings["topics"]
    keep_to_loopback(rclpy.get_rmw_implementation_identifier())
    _claim, planner = Domain(None, free_choice=True), LaunchedNode(settings["launch"])
    rclpy.init()
    node, executor = rclpy.create_node("bare", start_parameter_services=False), SingleThreadedExecutor()
    executor.add_node(node)
    text, kept = latched(scene)["scene"], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(type(text), topics["scene"], kept).publish(text)
    now = time_of(0)  # all the messages share it
    objects = [dialect.Objects().at(now, step["actors"][:count], 0) for count in range(len(step["actors"]) + 1)]
    of_objects = node.create_publisher(type(objects[0]), topics["objects"], 100)
    messages = EgoMessages(scene["wheelbase"]).at(now, step["ego"])
    publishers = [(node.create_publisher(type(one), topics[role], 100), one) for role, one in messages.items()]
    heard = [0]

    def hear(answer: Any) -> None:
        heard[0] = dialect.stamp_of(answer).sec

    def round_trip(actors: int, patience: float) -> bool:
        now.sec += 1
        of_objects.publish(objects[actors])
        for publisher, message in publishers:
            publisher.publish(message)
        deadline = time.monotonic() + patience
        while heard[0] != now.sec and time.monotonic() < deadline:
            executor.spin_once(0.05)
        return heard[0] == now.sec

    node.create_subscription(dialect.ANSWERS["control"], topics["control"], hear, 100)
    while not round_trip(0, 0.5):
        planner.check()
    print("ready", flush=True)
    for counts in map(json.loads, sys.stdin):
        began = time.perf_counter()
        if not all(round_trip(actors, 10.0) for actors in counts):
            sys.exit("An answer was lost.")
        print((time.perf_counter() - began) / len(counts), flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--bare"]:
        serve_bare()
    elif 1 < len(sys.argv) < 5:
        compare(*sys.argv[1:])
    else:
        sys.exit(__doc__)
