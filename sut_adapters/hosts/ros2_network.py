"""Who can hear the bridge: only this machine, and only one bridge's node. The node inherits these settings."""

from __future__ import annotations

import errno
import os
import socket
from importlib import metadata
from pathlib import Path

from line_protocol import SettingError

_PROFILE = str(Path(__file__).resolve().with_name("ros2_fastdds.txt"))
_LOOPBACK = {
    "FASTDDS_DEFAULT_PROFILES_FILE": _PROFILE,
    "SKIP_DEFAULT_XML_FILE": "1",  # a profile in the working folder
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # any other range is laid over the profile
}
_OLD_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE"  # the only name before ROS 2 Kilted, which warns of it
_OVERRIDES = (
    _OLD_PROFILES,
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
)
# Not Cyclone DDS, which listens on every address even when it is given only the loopback interface.
_CONFINABLE = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp")
_SPARE_DOMAINS = range(100, 0, -1)  # from 101 on, a domain's ports run into those that Linux hands out freely
# A domain has 250 ports (RTPS 2.3, 9.6.1). Those of its participants begin at the tenth, and the ninth has no use.
_FIRST_PORT, _PORTS, _CLAIM = 7400, 250, 9


def keep_to_loopback(middleware: str) -> None:
    """Call it before ROS starts."""
    if middleware not in _CONFINABLE:
        raise SettingError(
            f"The bridge cannot keep {middleware} to this machine. Set RMW_IMPLEMENTATION=rmw_fastrtps_cpp, or give "
            "--sut-arg network=any if you have made sure that no vehicle can hear its made-up odometry."
        )
    for name in _OVERRIDES:
        os.environ.pop(name, None)
    os.environ.update(_LOOPBACK)
    if not _is_kilted_or_later():
        os.environ[_OLD_PROFILES] = _PROFILE


def _is_kilted_or_later() -> bool:
    try:
        return int(metadata.version("rclpy").partition(".")[0]) >= 9
    except (metadata.PackageNotFoundError, ValueError):
        return False


class Domain:
    """A ROS domain that no other bridge on this machine can take. The claim is a port, so it ends with the process."""

    def __init__(self, named: int | None, free_choice: bool) -> None:
        """Unless one is named, it is an empty one if we have the choice, and else that of ROS_DOMAIN_ID."""
        if named is None and free_choice:
            if not any(self._take(number) and _is_empty(number) for number in _SPARE_DOMAINS):
                raise SettingError(f"All ROS domains from 1 to {_SPARE_DOMAINS[0]} are in use. Use fewer workers.")
        elif not self._take(_inherited() if named is None else named):
            raise SettingError(
                f"Another bridge is using ROS domain {self.number}, and two would confuse one node. For several "
                "workers or runs at once, give --sut-arg launch=COMMAND, and neither domain nor network: each then "
                "has a node of its own."
            )
        os.environ["ROS_DOMAIN_ID"] = str(self.number)

    def _take(self, number: int) -> bool:
        self.number, self._claim = number, _bind(number, _CLAIM)
        return self._claim is not None


def _inherited() -> int:
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or _FIRST_PORT + _PORTS * int(text) + _CLAIM >= 1 << 16:
        raise SettingError(f"ROS_DOMAIN_ID must be a whole number from 0 to 232, not {text!r}.")
    return int(text)


def _is_empty(domain: int) -> bool:
    for offset in range(_PORTS):
        if offset != _CLAIM:
            if (port := _bind(domain, offset)) is None:
                return False
            port.close()
    return True


def _bind(domain: int, offset: int) -> socket.socket | None:
    """None if the port is taken."""
    port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        port.bind(("127.0.0.1", _FIRST_PORT + _PORTS * domain + offset))
    except OSError as error:
        port.close()
        if error.errno != errno.EADDRINUSE:
            raise SettingError(f"The bridge cannot use the loopback address: {error.strerror}.") from None
        return None
    return port
