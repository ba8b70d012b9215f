"""Where the tests run ROS: in a network namespace that has only the loopback interface."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from outside_tools import tool

from carla_ast.support.child import Child
from carla_ast.sut.specs import load_planner

NODE = Path(__file__).with_name("ros2_node.py")
SCENE = {"route": [[0.0, 1.0], [0.0, 101.0]], "wheelbase": 3.0, "time_step": 0.2, "speed_limit": 10.0}


class Sandbox(contextlib.ExitStack):
    """`python` is ROS's Python, started inside the namespace. What it starts stays there."""

    def __init__(self, folder):
        super().__init__()
        self.inner_python = tool("ROS2_PYTHON", "a Python that has tests/outside/ros2.txt installed")
        if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
            pytest.skip("needs unshare, nsenter and ip, to keep ROS in a network namespace")
        command = ["unshare", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && echo up && exec cat"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._holder = self.enter_context(subprocess.Popen(command, text=True, **pipes))
        if not self._holder.stdout.readline():
            with self:
                pytest.skip(f"cannot make a network namespace: {self._holder.stderr.read().strip()}")
        self.python, self._heard = folder / "python", folder / "heard.jsonl"
        enter = f"nsenter --target {self._holder.pid} --user --net --preserve-credentials"
        self.python.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(self.inner_python)} "$@"\n')
        self.python.chmod(0o700)

    def has(self, package):
        code = f"import importlib.util; raise SystemExit(not importlib.util.find_spec({package!r}))"
        return subprocess.run([self.python, "-c", code]).returncode == 0

    def node_arguments(self, messages="standard", answer="control", *more):
        return [str(NODE), messages, answer, str(self._heard), *more]

    def start(self, command, environment):
        child = Child(command, dies_with_us=True, environment=os.environ | environment)
        self.callback(child.close, grace=0.0)
        return child

    def bridge(self, launch=None, step_timeout=10, **settings):
        """With the scripted node's topic for odometry. `launch` has the arguments for ROS's Python."""
        command = launch and shlex.join([self.inner_python, *launch])
        given = {"messages": "standard", "odometry": "/renamed/odometry", "launch": command} | settings
        program = load_planner("ros2")(python=self.python, **given)
        return Exchange(self.start(program.command, program.environment), program.settings, step_timeout)

    def heard(self, *roles):
        """By the scripted node, in order."""
        return [message for role, message in map(json.loads, self._heard.read_text().splitlines()) if role in roles]

    def table(self, name):
        """The rows of one of the kernel's tables for the namespace."""
        return [line.split() for line in Path(f"/proc/{self._holder.pid}/net/{name}").read_text().splitlines()[1:]]


class Exchange:
    """Our end of the line protocol, so that a test can choose every number of a step."""

    def __init__(self, child, settings, step_timeout):
        self.child = child
        self.greeting = self._ask(type="hello", settings=settings, step_timeout=step_timeout, scene=SCENE)

    def reset(self, seed=0):
        assert self._ask(type="reset", slot=0, seed=seed) == {"slot": 0}

    def step(self, time=0.0, actors=(), **ego):
        still = dict.fromkeys(("x", "y", "heading", "speed", "acceleration", "steering"), 0.0)
        answer = self._ask(type="step", id=0, slot=0, time=time, ego=still | ego, actors=actors)
        del answer["id"]
        return answer

    def _ask(self, **message):
        self.child.send(json.dumps(message).encode() + b"\n")
        return json.loads(self.child.receive(time.monotonic(), 40))
