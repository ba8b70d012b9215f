"""Episodes and steps, as an exchange with the node."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable
from types import ModuleType

from line_protocol import Message, SettingError, Step
from ros2_clock import Timeline
from ros2_launch import give_up
from ros2_link import Link
from ros2_messages import EgoMessages, latched, time_of
from ros2_silence import explain_silence
from std_srvs.srv import Trigger

_PATIENCE = 0.8  # of the search's own, so that there is time to say why it waits
_START_PATIENCE = 3  # times the time-out, as the search allows the bridge
_LEAST_START = 24.0  # s for the node to appear, however quickly it must answer
_RETRY = 0.1  # s between the steps that try the connection


class Lockstep:
    def __init__(
        self, settings: Message, scene: Message, dialect: ModuleType, timeline: Timeline, check: Callable[[], None]
    ) -> None:
        """Returns once the node answers. `check` leaves if a node that we launched has."""
        self.greeting = {name: settings[name] for name in ("deterministic", "planning_period")}
        self.greeting["episodes_at_once"] = 1
        self._settings, self._scene, self._dialect, self._timeline = settings, scene, dialect, timeline
        self._timeout, self._has_reset = _PATIENCE * settings["step_timeout"], settings["needs_reset"]
        self._period = settings["planning_period"] or scene["time_step"]
        self._ego, self._objects = EgoMessages(scene["wheelbase"]), dialect.Objects()
        self._link = Link(settings["topics"], settings["answer"], dialect, check)
        self._link.latch(latched(scene))
        self._connect()

    def begin(self, scene: Message, seed: int) -> Step:
        self._timeline.begin_episode()
        service = self._link.reset_service
        self._has_reset = self._has_reset or service.service_is_ready()
        if self._has_reset:
            reply = service.call_async(Trigger.Request())
            if not self._link.wait(reply.done, patience := _START_PATIENCE * self._timeout):
                give_up(f"The service {service.srv_name} gave no reply within {patience:.3g} s.")
            if not reply.result().success:
                raise SettingError(f"The service {service.srv_name} replied without success. {reply.result().message}")
        return functools.partial(self._step, seed)

    def _step(self, seed: int, step: Message) -> Message:
        self._ask(step, seed)
        if not self._link.wait_for_answer(self._timeout):
            give_up(explain_silence(self._link, self._timeout))
        if self._settings["answer"] == "trajectory":
            points = self._dialect.read_trajectory(self._link.answer, step["ego"], self._scene["wheelbase"])
            answer, numbers = {"trajectory": points, "rear_axle": True}, [sum(point) for point in points]
        else:
            answer = self._dialect.read_control(self._link.answer, step["ego"], self._period)
            numbers = list(answer.values())
        if not all(map(math.isfinite, numbers)):
            raise SettingError(f"The node's answer has a number that is not finite: {answer!r:.200}")
        return answer

    def _ask(self, step: Message, seed: int) -> None:
        stamp = self._timeline.stamp(step["time"])
        now = time_of(stamp)
        self._link.ask(
            stamp, {"objects": self._objects.at(now, step["actors"], seed), **self._ego.at(now, step["ego"])}
        )

    def _connect(self) -> None:
        """DDS drops what is sent before both ends have found each other, and neither end can tell when that is. So the
        car stands on an empty road, in an episode that does not count, until the node has answered."""
        link, patience, began = self._link, _START_PATIENCE * self._timeout, time.monotonic()
        longest = max(patience, _LEAST_START)
        link.wait(lambda: bool(link.other_nodes()), longest)
        deadline = min(began + longest, time.monotonic() + patience)
        first = self._try_step()
        while not link.wait(lambda: link.heard is not None and first <= link.heard <= link.asked, _RETRY):
            if time.monotonic() > deadline:
                raise SettingError(explain_silence(link, time.monotonic() - began))
            self._try_step()
        self._try_step()  # once this one is answered, none is left in the node's queues
        if not link.wait_for_answer(patience):
            raise SettingError(explain_silence(link, patience))
        if self._has_reset and not link.wait(link.reset_service.service_is_ready, self._timeout):
            raise SettingError(f"There is no service {link.reset_service.srv_name} of the type std_srvs/srv/Trigger.")

    def _try_step(self) -> int:
        if self._link.has_rival("odometry"):
            raise SettingError(
                f"Something else publishes on {self._link.topics['odometry']}: a vehicle's localisation, a simulator "
                "or another bridge. Stop it, or choose another --sut-arg domain."
            )
        (x, y), (next_x, next_y) = self._scene["route"][:2]
        ego = dict.fromkeys(("speed", "acceleration", "steering"), 0.0)
        ego.update(x=x, y=y, heading=math.atan2(next_y - y, next_x - x))
        self._timeline.begin_episode()
        self._ask({"time": 0.0, "ego": ego, "actors": []}, 0)
        return self._link.asked
