"""The reactive planner's cycle: set the state, the obstacles and the desired speed, and plan."""

from __future__ import annotations

import copy
import math
from functools import partial

import numpy as np
from commonroad.scenario.scenario import Scenario
from commonroad_road import coordinate_system, lanelet_network, road_boundary
from commonroad_rp.reactive_planner import ReactivePlanner
from commonroad_rp.state import ReactivePlannerState
from commonroad_settings import configuration, planner_class
from commonroad_traffic import obstacle
from line_protocol import Message, Step

_AT_REST = 0.05  # m/s, as the planner has it
_WITHIN_LIMIT = 0.99  # of a_max: at the limit itself, rounding decides whether every sample is refused


class ReactiveHost:
    def __init__(self, settings: Message, scene: Message) -> None:
        self._class = planner_class(settings["planner"])
        self._config = configuration(settings["config"], settings["overrides"], scene)
        self._scene, self._template = scene, None
        self.greeting: Message = {"wants": ["map"]}
        period = round(self._config.planning.dt * self._config.planning.replanning_frequency, 9)
        if period > scene["time_step"]:
            self.greeting["planning_period"] = period

    def begin(self, scene: Message, seed: int) -> Step:
        """Each episode has its own copy of one planner, whose constructor is slow: it outlines the whole road."""
        template = self._template = self._template or self._build(scene)
        shared = self._network, template.coordinate_system, template.collision_checker
        return partial(self._step, copy.deepcopy(template, {id(part): part for part in shared}))

    def _build(self, scene: Message) -> ReactivePlanner:
        self._network, self._boundary = lanelet_network(scene["map"]), road_boundary(scene["map"]["kerbs"])
        self._config.scenario = self._scenario([], 0)
        planner = self._class(self._config)
        planner.set_reference_path(coordinate_system=coordinate_system(scene["route"]))
        return planner

    def _step(self, planner: ReactivePlanner, seen: Message) -> Message:
        ego, now = seen["ego"], round(seen["time"] / planner.dt)
        scenario = planner.config.scenario = self._scenario(seen["actors"], now)
        planner.set_collision_checker(scenario=scenario, road_boundary_obstacle=self._boundary)
        # reset() converts the state in the mode of the last plan, and plan() would read it in that of the next.
        planner._low_vel_mode = ego["speed"] < planner.config.planning.low_vel_mode_threshold
        planner.reset(initial_state_cart=self._state(ego, now), collision_checker=planner.collision_checker)
        # At exactly 0 it would look for the desired speed in a planning problem, and there is none.
        planner.set_desired_velocity(self._desired_speed(ego["s"]), current_speed=max(ego["speed"], 1e-9))
        if (plan := planner.plan()) is None:
            return {"acceleration": -self._scene["max_brake"]}
        points = [[step * planner.dt, *state.position.tolist()] for step, state in enumerate(plan[0].state_list)]
        return {"trajectory": points, "rear_axle": True}

    def _scenario(self, actors: list[Message], now: int) -> Scenario:
        planning = self._config.planning
        scenario = Scenario(planning.dt)
        scenario.add_objects(self._network)
        scenario.add_objects([obstacle(actor, now, planning.time_steps_computation, planning.dt) for actor in actors])
        return scenario

    def _state(self, ego: Message, now: int) -> ReactivePlannerState:
        back, limit = self._scene["wheelbase"] / 2, _WITHIN_LIMIT * self._config.vehicle.a_max
        # Our acceleration is that over the last step. A car that came to rest in it is no longer slowing.
        least = 0.0 if ego["speed"] <= _AT_REST else -limit
        return ReactivePlannerState(
            time_step=now,
            position=np.array([ego["x"] - back * math.cos(ego["heading"]), ego["y"] - back * math.sin(ego["heading"])]),
            orientation=ego["heading"],
            velocity=ego["speed"],
            acceleration=min(max(ego["acceleration"], least), limit),
            yaw_rate=ego["yaw_rate"],
            steering_angle=ego["steering"],
        )

    def _desired_speed(self, s: float) -> float:
        changes = self._scene["speed_limits"]
        limit = next((limit for start, limit in reversed(changes) if start <= s), changes[0][1])
        return min(limit, self._scene["max_speed"])
