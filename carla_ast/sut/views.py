"""The contract's objects, made from arrays."""

import math
from typing import TYPE_CHECKING

import numpy as np

from carla_ast.actors.classes import KIND_NAMES
from carla_ast.state import SEEN_COLUMNS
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

    def observations(
        self, seen: Observations, ego_type: type = EgoState, actor_type: type = ActorState
    ) -> list[Observation]:
        """The types are for a caller that has quicker ones with the same fields."""
        side, route_d, others, hypot, observations = self._side, self._route_d, self._actors, math.hypot, []
        rows = iter(seen.states.reshape(-1, SEEN_COLUMNS).tolist())
        for time in seen.times.tolist():
            x, y, heading, vx, vy, s, d, yaw, _, _, acceleration, yaw_rate, steering = next(rows)
            d, actors = side * (d - route_d), []
            ego = ego_type(x, y, heading, hypot(vx, vy), acceleration, s, d, side * yaw, yaw_rate, steering)
            for actor, kind, length, width in others:
                x, y, heading, vx, vy, s, d, _, vs, vd, _, ax, ay = next(rows)
                if x == x:  # an actor that is not seen has NaN
                    d, vd = side * (d - route_d), side * vd
                    actors.append(actor_type(actor, kind, length, width, x, y, heading, vx, vy, s, d, vs, vd, ax, ay))
            observations.append(Observation(time, ego, actors))
        return observations
