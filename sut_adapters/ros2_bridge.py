"""A ROS 2 node as the planner. The bridge itself, hosts/ros2_host.py, runs under the user's own rclpy."""

import inspect
import math
from typing import Any

from carla_ast.errors import InputError
from carla_ast.sut.program import split_command

from .interpreters import HostedProgram

TOPICS = {
    "clock": "/clock",
    "odometry": "/localization/kinematic_state",
    "acceleration": "/localization/acceleration",
    "objects": "/perception/object_recognition/objects",
    "control": "/control/command/control_cmd",
    "trajectory": "/planning/trajectory",
    "route": "/carla_ast/route",
    "scene": "/carla_ast/scene",
    "reset": "/carla_ast/reset",  # a service
}
_LAST_DOMAIN = 232  # the ports of a later one would not fit in 16 bits


class Ros2(HostedProgram):
    def __init__(
        self,
        python: str = "python3",
        path: str = "",
        launch: str | None = None,
        messages: str = "autoware",
        answer: str = "control",
        planning_period: float | None = None,
        deterministic: bool = True,
        network: str = "loopback",
        domain: int | None = None,
        **topics: str,
    ) -> None:
        """docs/ros2.md explains the settings."""
        given = {
            "messages": _one_of("messages", messages, "autoware", "standard"),
            "answer": _one_of("answer", answer, "control", "trajectory"),
            "network": _one_of("network", network, "loopback", "any"),
            "deterministic": _flag("deterministic", deterministic),
            "planning_period": None if planning_period is None else _seconds("planning_period", planning_period),
            "domain": _domain(domain),
            "launch": _command(launch),
            "topics": _topics(topics),
            "needs_reset": "reset" in topics,
        }
        super().__init__("ros2_host.py", python, path, given)


def _refusal(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"--sut-arg {name} must be {wanted}, not {value!r:.80}.")


def _one_of(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise _refusal(name, value, " or ".join(choices))
    return value


def _flag(name: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise _refusal(name, value, "true or false")
    return value


def _seconds(name: str, value: float) -> float:
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise _refusal(name, value, "seconds above 0")
    return value


def _domain(domain: int | None) -> int | None:
    if domain is not None and (type(domain) is not int or not 0 <= domain <= _LAST_DOMAIN):
        raise _refusal("domain", domain, f"a whole number from 0 to {_LAST_DOMAIN}")
    return domain


def _command(launch: str | None) -> list[str] | None:
    if launch is None:
        return None
    if not isinstance(launch, str) or not launch.strip():
        raise _refusal("launch", launch, "the command that starts the node")
    return split_command(launch)


def _topics(renamed: dict[str, str]) -> dict[str, str]:
    for role, name in renamed.items():
        if role not in TOPICS:
            *settings, _ = inspect.signature(Ros2).parameters
            raise InputError(
                f"--sut-arg for ros2: there is no {role!r}. Its settings: {', '.join([*settings, *TOPICS])}."
            )
        if not isinstance(name, str) or not name.startswith("/"):
            raise _refusal(role, name, f"a full name such as {TOPICS[role]}")
    topics = TOPICS | renamed
    for role, name in renamed.items():
        if others := [other for other in topics if other != role and topics[other] == name]:
            raise InputError(f"--sut-arg {role}={name}: that is also the name for {others[0]}.")
    return topics
