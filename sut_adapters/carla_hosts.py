"""Runs CARLA's navigation agents and Leaderboard agents, each in its own process with its own client.

This file runs by its path in the agent's environment, where carla-ast need not be installed. It imports nothing of
ours, and keeps to Python 3.7. Everything here is in CARLA's frame.
"""

from __future__ import annotations

import importlib
import itertools
import math
import os
import random
import sys
import time
from typing import Any

CONTROL_FIELDS = ("throttle", "steer", "brake", "hand_brake", "reverse", "manual_gear_shift", "gear")
SPACING, LOOK_AHEAD = 1.0, 12.0  # m
LEAST_TURN = 35.0  # degrees


class SetupError(Exception):
    """Shown to the user without a traceback."""


def _need(module: str, advice: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"{sys.executable} cannot import {module} ({error}). {advice}") from None


class _Host:
    def connect(self, host: str, port: int, timeout: float, version: str, options: dict[str, Any]) -> None:
        self.carla = _need("carla", f"Install carla=={version} there.")
        self.address, self.timeout, self.options = (host, port), timeout, options
        self.client = self.carla.Client(host, port, 2)
        self.client.set_timeout(timeout)
        ours = self.client.get_client_version()
        if ours.startswith("0.") and version.startswith("0.") and ours.split("-")[0] != version.split("-")[0]:
            raise SetupError(f"{sys.executable} has carla {ours}, but the server runs {version}.")
        self.import_agent()
        self.client.get_world()  # from now on we receive every frame

    def import_agent(self) -> None:
        raise NotImplementedError

    def catch_up(self, frame: int) -> Any:
        """The world, once the frame that the other client ticked has reached this one."""
        deadline = time.monotonic() + self.timeout
        while self.client.get_world().get_snapshot().frame < frame:
            if time.monotonic() > deadline:
                raise SetupError(f"frame {frame} never reached its client.")
            time.sleep(0.0001)
        return self.client.get_world()

    def plan(self, road_map: Any, route: list[tuple[float, float, float]]) -> list[tuple[Any, Any]]:
        """The route as CARLA's waypoints and turns. CARLA's router is no use: it loses lanes that lead nowhere."""
        points = [self.carla.Location(*point) for point in route]

        def stray(lane: Any) -> float:
            ahead = lane.next(LOOK_AHEAD) or [lane]
            return min(far.transform.location.distance(point) for far in ahead for point in points)

        lanes = [road_map.get_waypoint(points[0])]
        for _ in range(int(sum(points[i - 1].distance(points[i]) for i in range(1, len(points))) / SPACING)):
            choices = lanes[-1].next(SPACING)
            if not choices:
                break
            lanes.append(min(choices, key=stray) if len(choices) > 1 else choices[0])
        options = importlib.import_module("agents.navigation.local_planner").RoadOption
        plan = []
        for in_junction, group in itertools.groupby(lanes, lambda lane: lane.is_junction):
            stretch = list(group)
            turn = math.remainder(stretch[-1].transform.rotation.yaw - stretch[0].transform.rotation.yaw, 360)
            way = options.STRAIGHT if abs(turn) < LEAST_TURN else options.RIGHT if turn > 0 else options.LEFT
            plan += [(lane, way if in_junction else options.LANEFOLLOW) for lane in stretch]
        return plan

    def finish(self) -> None:
        pass

    def close(self) -> None:
        pass


def _as_plain(control: Any) -> dict[str, Any]:
    return {name: getattr(control, name) for name in CONTROL_FIELDS}


class NavigationHost(_Host):
    """BasicAgent, or BehaviorAgent when the options name a behaviour."""

    def import_agent(self) -> None:
        advice = "CARLA's agents are not in its wheel: set CARLA_ROOT, or pass --sut-arg path=CARLA/PythonAPI/carla."
        self.agents = _need("agents.navigation.behavior_agent", advice)
        router = importlib.import_module("agents.navigation.global_route_planner").GlobalRoutePlanner

        class LazyRouter(router):  # type: ignore[misc, valid-type]
            """Building the router takes seconds and fails on some maps, and only a change of lane uses it."""

            def __init__(self, road_map: Any) -> None:
                self.road_map, self.built = road_map, False

            def trace_route(self, origin: Any, destination: Any) -> Any:
                if not self.built:
                    self.built = True
                    super().__init__(self.road_map, 2.0)
                return super().trace_route(origin, destination)

        self.router = LazyRouter(self.client.get_world().get_map())

    def prepare(self, frame: int, ego: int, route: list[Any], speed_limit: float, seed: int) -> None:
        random.seed(seed)
        world = self.catch_up(frame)
        car, road_map = world.get_actor(ego), world.get_map()
        shared = {"opt_dict": {}, "map_inst": road_map, "grp_inst": self.router}
        if "behavior" in self.options:
            self.agent = self.agents.BehaviorAgent(car, self.options["behavior"], **shared)
        else:
            self.agent = self.agents.BasicAgent(car, 3.6 * speed_limit, **shared)
        self.agent.set_global_plan(self.plan(road_map, route)[::2])  # they are tuned to 2 m

    def act(self, frame: int) -> dict[str, Any]:
        self.catch_up(frame)
        return {"brake": 1.0} if self.agent.done() else _as_plain(self.agent.run_step())


class LeaderboardHost(_Host):
    """An agent for Leaderboard 2, given its sensors and its route by the Leaderboard's own code."""

    def import_agent(self) -> None:
        advice = "Set CARLA_ROOT, SCENARIO_RUNNER_ROOT and LEADERBOARD_ROOT, and pass --sut-arg python=ITS/PYTHON."
        self.provider = _need("srunner.scenariomanager.carla_data_provider", advice).CarlaDataProvider
        self.clock = _need("srunner.scenariomanager.timer", advice).GameTime
        self.routes = _need("leaderboard.utils.route_manipulation", advice)
        self.wrappers = _need("leaderboard.autoagents.agent_wrapper", advice)
        folder, file_name = os.path.split(self.options["agent"])
        sys.path.insert(0, folder)
        module = importlib.import_module(os.path.splitext(file_name)[0])
        if not hasattr(module, "get_entry_point"):
            raise SetupError(f"{self.options['agent']} has no get_entry_point(), so it is not a Leaderboard agent.")
        self.agent_class = getattr(module, module.get_entry_point())
        self.agent: Any = None
        self.wrapper: Any = None

    def prepare(self, frame: int, ego: int, route: list[Any], speed_limit: float, seed: int) -> None:
        random.seed(seed)
        world = self.catch_up(frame)
        car = world.get_actor(ego)
        self.provider.set_client(self.client)
        self.provider.set_world(world)
        self.provider.register_actor(car, car.get_transform())
        self.provider._carla_actor_pool[ego] = car  # get_hero_actor looks here, and nothing public adds to it
        self.clock.restart()
        plan = [(lane.transform, way) for lane, way in self.plan(world.get_map(), route)]
        on_the_globe = self.routes.location_route_to_gps(plan, *self.routes._get_latlon_ref(world))
        self.agent = self.agent_class(*self.address, False)
        self.agent.set_global_plan(on_the_globe, plan)
        self.agent.setup(self.options.get("config", ""))
        self.wrapper = self.wrappers.AgentWrapper(self.agent)
        self.wrapper.setup_sensors(car)

    def act(self, frame: int) -> dict[str, Any]:
        self.clock.on_carla_tick(self.catch_up(frame).get_snapshot().timestamp)
        self.provider.on_carla_tick()
        return _as_plain(self.wrapper())

    def finish(self) -> None:
        wrapper, agent, self.wrapper, self.agent = self.wrapper, self.agent, None, None
        if wrapper is not None:
            wrapper.cleanup()
            agent.destroy()
        if agent is not None:
            self.provider.cleanup()
