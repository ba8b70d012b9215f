"""The reactive planner's cycle: set the state, the obstacles and the desired speed, and plan."""

from __future__ import annotations

import copy
import math

import numpy as np
from axle import forward_share, rear_axle
from commonroad.scenario.scenario import Scenario
from commonroad_road import coordinate_system, lanelet_network, road_boundary
from commonroad_rp.reactive_planner import ReactivePlanner
from commonroad_rp.state import ReactivePlannerState
from commonroad_rp.utility.config import ReactivePlannerConfiguration
from commonroad_settings import configuration, planner_class
from commonroad_traffic import obstacle
from line_protocol import Message, Step

_AT_REST = 0.05  # m/s, as the planner has it
_WITHIN_LIMIT = 0.99  # of a_max: at the limit itself, rounding decides whether every sample is refused
_NEAR_PLAN, _NEAR_SPEED = 0.2, 0.5  # m and m/s within which the car counts as following its plan


class ReactiveHost:
    def __init__(self, settings: Message, scene: Message) -> None:
        self._class = planner_class(settings["planner"])
        self._config = configuration(settings["config"], settings["overrides"], scene)
        self._template: _Template | None = None  # the map comes after the greeting
        self.greeting: Message = {"wants": ["map"]}
        period = round(self._config.planning.dt * self._config.planning.replanning_frequency, 9)
        if period > scene["time_step"]:
            self.greeting["planning_period"] = period

    def begin(self, scene: Message, seed: int) -> Step:
        self._template = self._template or _Template(self._class, self._config, scene)
        return _Episode(self._template, scene).step


class _Template:
    """What is built once. The planner's constructor is slow, since it outlines the road, so episodes get copies."""

    def __init__(self, build: type[ReactivePlanner], config: ReactivePlannerConfiguration, scene: Message) -> None:
        self.boundary, self._network = road_boundary(scene["map"]["kerbs"]), lanelet_network(scene["map"])
        config.scenario = self.empty_scenario(config.planning.dt)
        self._planner = build(config)
        self._planner.set_reference_path(coordinate_system=coordinate_system(scene["route"]))

    def new_planner(self) -> ReactivePlanner:
        shared = self._network, self._planner.coordinate_system, self._planner.collision_checker
        return copy.deepcopy(self._planner, {id(part): part for part in shared})

    def empty_scenario(self, dt: float) -> Scenario:
        scenario = Scenario(dt)
        scenario.add_objects(self._network)
        return scenario


class _Episode:
    def __init__(self, template: _Template, scene: Message) -> None:
        self._template, self._scene, self._planner = template, scene, template.new_planner()
        self._plan: list[ReactivePlannerState] = []
        self._planned_at = 0.0

    def step(self, seen: Message) -> Message:
        planner, planning = self._planner, self._planner.config.planning
        state = self._state(seen["ego"], seen["time"])
        scenario = planner.config.scenario = self._template.empty_scenario(planner.dt)
        scenario.add_objects([obstacle(actor, state.time_step, planning) for actor in seen["actors"]])
        planner.set_collision_checker(scenario=scenario, road_boundary_obstacle=self._template.boundary)
        # reset() converts the state in the mode of the last plan, and plan() would read it in that of the next.
        planner._low_vel_mode = state.velocity < planning.low_vel_mode_threshold
        planner.reset(initial_state_cart=state, collision_checker=planner.collision_checker)
        # At exactly 0 it would look for the desired speed in a planning problem, and there is none.
        planner.set_desired_velocity(self._desired_speed(seen["ego"]["s"]), current_speed=max(state.velocity, 1e-9))
        found = planner.plan()
        self._plan, self._planned_at = found[0].state_list if found else [], seen["time"]
        if not self._plan:
            return {"acceleration": -self._scene["max_brake"]}
        points = [[step * planner.dt, *point.position.tolist()] for step, point in enumerate(self._plan)]
        return {"trajectory": points, "rear_axle": True}

    def _state(self, ego: Message, time: float) -> ReactivePlannerState:
        heading, limit = ego["heading"], _WITHIN_LIMIT * self._planner.vehicle_params.a_max
        position, speed = np.array(rear_axle(ego, self._scene["wheelbase"])), ego["speed"] * forward_share(ego)
        acceleration, steering = self._as_planned(time, position, speed) or (ego["acceleration"], ego["steering"])
        if time == 0:  # a start has no steering yet, and straight wheels in a bend would carry it wide
            steering = self._steering_of_route(position)
        if speed <= _AT_REST:  # else no sample may be feasible, on which its plan to stand still raises
            speed, acceleration = 0.0, max(acceleration, 0.0)
        return ReactivePlannerState(
            time_step=round(time / self._planner.dt),
            position=position,
            orientation=heading,
            velocity=speed,
            acceleration=min(max(acceleration, -limit), limit),
            yaw_rate=ego["yaw_rate"],
            steering_angle=steering,
        )

    def _as_planned(self, time: float, position: np.ndarray, speed: float) -> tuple[float, float] | None:
        """The last plan's acceleration and steering for now, if the car has kept to that plan.

        The planner's own loop goes on from its last plan. What we measure is a tracker's command over the step before,
        and with that in its place the planner runs wide in a bend.
        """
        if not self._plan:
            return None
        rows = np.array([[*at.position, at.velocity, at.acceleration, at.steering_angle] for at in self._plan])
        index = (time - self._planned_at) / self._planner.dt
        x, y, velocity, acceleration, steering = (float(np.interp(index, range(len(rows)), row)) for row in rows.T)
        has_kept = math.dist(position, (x, y)) <= _NEAR_PLAN and abs(speed - velocity) <= _NEAR_SPEED
        return (acceleration, steering) if has_kept else None

    def _steering_of_route(self, position: np.ndarray) -> float:
        route = self._planner.coordinate_system
        s, _ = route.convert_to_curvilinear_coords(*position)
        return math.atan(self._scene["wheelbase"] * np.interp(s, route.ref_pos, route.ref_curv))

    def _desired_speed(self, s: float) -> float:
        changes = self._scene["speed_limits"]
        limit = next((limit for start, limit in reversed(changes) if start <= s), changes[0][1])
        return min(limit, self._scene["max_speed"])
