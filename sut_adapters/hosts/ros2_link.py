"""The bridge's own node: it publishes a step's messages, and waits for the answer that has their stamp."""

from __future__ import annotations

import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import rclpy
from line_protocol import SettingError
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_full_topic_name import validate_full_topic_name
from ros2_messages import nanoseconds
from std_srvs.srv import Trigger

_GLANCE = 0.05  # s between checks that the node still lives
_STREAM = QoSProfile(depth=100)  # reliable, which suits a subscriber of either kind
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Link:
    def __init__(self, topics: dict[str, str], answer: str, dialect: ModuleType, check: Callable[[], None]) -> None:
        """`answer` is the role of the topic that we listen to. `check` is called while we wait."""
        for role, name in topics.items():
            try:
                validate_full_topic_name(name)
            except InvalidTopicNameException as error:
                raise SettingError(f"--sut-arg {role}: {error}") from None
        # Without a log file, of which ROS would leave one for each worker and restart.
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("carla_ast", enable_rosout=False, start_parameter_services=False)
        self.topics, self.answer_role, self.answer_type = topics, answer, dialect.ANSWERS[answer]
        self.publishers: dict[str, Any] = {}
        self.asked: int | None = None  # the stamp of the open step
        self.heard: int | None = None  # the stamp of the latest answer, to whichever step
        self.answer: Any = None  # the first to the open step
        self.reset_service = self.node.create_client(Trigger, topics["reset"])
        self._stamp_of, self._check = dialect.stamp_of, check
        self.node.create_subscription(self.answer_type, topics[answer], self._hear, _STREAM)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def latch(self, messages: dict[str, Any]) -> None:
        self._publish(messages, _LATCHED)

    def ask(self, stamp: int, messages: dict[str, Any]) -> None:
        self.asked, self.answer = stamp, None
        self._publish(messages, _STREAM)

    def wait_for_answer(self, seconds: float) -> bool:
        return self.wait(lambda: self.answer is not None, seconds)

    def wait(self, is_done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not is_done():
            self._check()
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(min(left, _GLANCE))
        return True

    def other_nodes(self) -> list[str]:
        return sorted(set(self.node.get_node_names()) - {self.node.get_name()})

    def has_rival(self, role: str) -> bool:
        return self.node.count_publishers(self.topics[role]) > (role in self.publishers)

    def _publish(self, messages: dict[str, Any], quality: QoSProfile) -> None:
        for role, message in messages.items():
            if role not in self.publishers:
                self.publishers[role] = self.node.create_publisher(type(message), self.topics[role], quality)
            self.publishers[role].publish(message)

    def _hear(self, answer: Any) -> None:
        self.heard = nanoseconds(self._stamp_of(answer))
        if self.heard == self.asked and self.answer is None:
            self.answer = answer
