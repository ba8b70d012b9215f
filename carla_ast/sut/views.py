"""The contract's objects, made from arrays."""

import math
from typing import TYPE_CHECKING

import numpy as np

from carla_ast.actors.classes import KIND_NAMES
from carla_ast.sut.contract import ActorState, EgoState, Observation, Observations, Scene, SceneCrosswalk, SceneLane
from carla_ast.sut.lazy_road import LazyRoad

if TYPE_CHECKING:
    from carla_ast.scenario.world import World


class Views:
    def __init__(self, world: "World") -> None:
        road, ego = world.road, world.scenario.ego
        self._side, self._route_d = -1.0 if road.left_hand else 1.0, float(road.route_d)
        self._actors = [
            (
                actor,
                KIND_NAMES[body["kind"]],
                2 * float(body["half_length"] + body["radius"]),
                2 * float(body["half_width"] + body["radius"]),
            )
            for actor, body in enumerate(world.bodies)
        ][1:]
        route = tuple((x, y) for x, y in road.route.tolist())
        lanes = tuple(
            SceneLane(float(self._side * (lane.d - road.route_d)), float(lane.width), bool(lane.oncoming))
            for lane in road.lanes
        )
        size = ego.length, ego.width, ego.wheelbase
        self._scene = (route, float(road.first_s), lanes, float(road.speed_limit), *size, world.scenario.step)
        crosswalks = tuple(
            SceneCrosswalk(tuple((x, y) for x, y in outline.tolist()), *span)
            for outline, span in zip(road.crosswalks, road.crosswalk_spans.tolist(), strict=True)
        )
        s = road.mapped.s if road.mapped else np.array([road.first_s])
        limits = road.speed_limit_at(s)
        changes = tuple(map(tuple, np.column_stack([s, limits])[np.diff(limits, prepend=-1) != 0].tolist()))
        self.road = LazyRoad(world)
        self._rest = (
            crosswalks,
            ego.max_brake,
            ego.max_acceleration,
            ego.max_steering,
            ego.max_speed,
            changes,
            self.road,
        )

    def scene(self, seed: int) -> Scene:
        return Scene(*self._scene, seed, *self._rest)

    def observations(self, seen: Observations) -> list[Observation]:
        side, route_d, observations = self._side, self._route_d, []
        for time, frame, visible in zip(seen.times.tolist(), seen.states.tolist(), seen.visible.tolist(), strict=True):
            x, y, heading, vx, vy, s, d, yaw, _, _, acceleration, yaw_rate, steering = frame[0]
            speed, d = math.hypot(vx, vy), side * (d - route_d)
            ego = EgoState(x, y, heading, speed, acceleration, s, d, side * yaw, yaw_rate, steering)
            actors = []
            for actor, kind, length, width in self._actors:
                if visible[actor]:
                    x, y, heading, vx, vy, s, d, _, vs, vd, _, ax, ay = frame[actor]
                    d, vd = side * (d - route_d), side * vd
                    actors.append(ActorState(actor, kind, length, width, x, y, heading, vx, vy, s, d, vs, vd, ax, ay))
            observations.append(Observation(time, ego, actors))
        return observations
