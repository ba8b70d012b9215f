"""A ScenarioRunner controller that keeps a walker or a vehicle on the times of its polyline. Written by carla-ast."""

from __future__ import annotations

import math

import carla
import numpy as np
from srunner.scenariomanager.actorcontrols.basic_control import BasicControl
from srunner.scenariomanager.carla_data_provider import CarlaDataProvider
from srunner.scenariomanager.timer import GameTime

TOP_SPEED = 40.96  # m/s, CARLA's for a walker


class TimedPathControl(BasicControl):
    """The path arrives as waypoints. Its times are a property, because 0.9.15 does not pass them on."""

    def __init__(self, actor: carla.Actor, args: dict[str, str]) -> None:
        super().__init__(actor)
        self._vertex_times = [float(time) for time in args["times"].split()]
        self._path: list[np.ndarray] = []
        self._began = 0.0
        self._last_speed = self._last_command = self._push = 0.0

    def reset(self) -> None:
        self._path = []

    def run_step(self) -> None:
        if not self._actor.is_alive or not self._waypoints:
            return
        if not self._path:
            x, y, yaw = np.array([[w.location.x, w.location.y, w.rotation.yaw] for w in self._waypoints]).T
            self._path = [x, y, np.unwrap(np.radians(yaw))]
            self._began = GameTime.get_time()
        step = CarlaDataProvider.get_world().get_snapshot().timestamp.delta_seconds
        now = GameTime.get_time() - self._began
        (x, next_x), (y, next_y), (_, yaw) = (
            np.interp([now, now + step], self._vertex_times, values).tolist() for values in self._path
        )
        velocity = carla.Vector3D((next_x - x) / step, (next_y - y) / step, 0.0)
        actual = self._actor.get_velocity()
        if isinstance(self._actor, carla.Walker):
            speed = velocity.length()
            direction = velocity / speed if speed > 1e-3 else carla.Vector3D(math.cos(yaw), math.sin(yaw), 0.0)
            self._actor.apply_control(carla.WalkerControl(direction, self._command_for(speed, actual)))
            # A walker answers late: place it where the velocity that it really has will carry it onto the path.
            x, y = next_x - actual.x * step, next_y - actual.y * step
        else:
            self._actor.set_target_velocity(carla.Vector3D(velocity.x, velocity.y, actual.z))
        pose = self._actor.get_transform()
        pose.location.x, pose.location.y, pose.rotation.yaw = x, y, math.degrees(yaw)
        self._actor.set_transform(pose)

    def _command_for(self, wanted: float, actual: carla.Vector3D) -> float:
        """A walker gains only a share of its command in a tick, and a planner that reads its velocity would be misled.

        The share is measured whenever the walker is on the ground and falls short.
        """
        speed, falling = math.hypot(actual.x, actual.y), actual.z < -0.1
        if speed < 0.9 * self._last_command:
            self._push = max(self._push, (speed - self._last_speed) / self._last_command)
        command = max(wanted, min((wanted - speed) / self._push, TOP_SPEED)) if self._push else wanted
        self._last_speed, self._last_command = speed, 0.0 if falling else command
        return command
