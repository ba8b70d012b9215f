"""A ScenarioRunner controller that gives the ego its start speed, then leaves it to your planner. Written by carla-ast.

ScenarioRunner's own external_control ignores the start speed, and a car that starts at rest meets no one.
"""

from __future__ import annotations

import math

import carla
from srunner.scenariomanager.actorcontrols.basic_control import BasicControl
from srunner.scenariomanager.timer import GameTime

# A car that is only thrown to speed skids on its still wheels, so the speed is held while they spin up.
HOLD_SECONDS = 0.3


class FlyingStartControl(BasicControl):
    def __init__(self, actor: carla.Actor, args: dict[str, str]) -> None:
        super().__init__(actor)
        self._start_speed = float(args["speed"])
        self._began: float | None = None

    def reset(self) -> None:
        self._began = None

    def run_step(self) -> None:
        if self._began is None:
            self._began = GameTime.get_time()
            self._actor.apply_control(carla.VehicleControl(manual_gear_shift=True, gear=self._gear()))
        if GameTime.get_time() - self._began < HOLD_SECONDS:
            self._actor.set_target_velocity(self._actor.get_transform().get_forward_vector() * self._start_speed)

    def _gear(self) -> int:
        """The one that the gearbox would have reached. In a lower one the engine would brake the car hard."""
        car = self._actor.get_physics_control()
        shaft_rpm = self._start_speed / (car.wheels[0].radius / 100) * car.final_ratio * 60 / math.tau
        return 1 + sum(shaft_rpm * gear.ratio > gear.up_ratio * car.max_rpm for gear in car.forward_gears[:-1])
