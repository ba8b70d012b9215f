"""The ROS 2 bridge, which runs under the Python that has the user's rclpy. docs/ros2.md describes it."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

from line_protocol import Message, SettingError, Step, serve
from ros2_clock import Timeline
from ros2_launch import LaunchedNode
from ros2_network import Domain, keep_to_loopback


class Bridge:
    def __init__(self, settings: Message, scene: Message) -> None:
        rclpy, lockstep, dialect = map(_load, ("rclpy", "ros2_lockstep", f"ros2_{settings['messages']}"))
        if is_local := settings["network"] == "loopback":
            keep_to_loopback(rclpy.get_rmw_implementation_identifier())
        launch = settings["launch"]
        # Beyond this machine we cannot tell which domains are empty.
        self._domain = Domain(settings["domain"], free_choice=is_local and bool(launch))
        timeline = Timeline(None if launch else self._domain.number)
        check = LaunchedNode(launch).check if launch else lambda: None
        self._lockstep = lockstep.Lockstep(settings, scene, dialect, timeline, check)
        self.greeting = self._lockstep.greeting

    def begin(self, scene: Message, seed: int) -> Step:
        return self._lockstep.begin(scene, seed)


def _load(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if (error.name or "").startswith("autoware_"):
            raise SettingError(
                f"{sys.executable} lacks Autoware's messages ({error}). Source a workspace that has autoware_msgs, or "
                "give --sut-arg messages=standard for a node that does without them."
            ) from None
        raise SettingError(
            f"{sys.executable} cannot import ROS 2 ({error}). Source your ROS 2 setup file, and name the Python that "
            "it was built for with --sut-arg python=PROGRAM."
        ) from None


if __name__ == "__main__":
    serve(Bridge)
