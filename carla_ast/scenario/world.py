"""A scenario laid on its road, as the arrays that simulators, judge and search work with."""

import math

import numpy as np

from carla_ast.scenario.road import Road, build_road
from carla_ast.scenario.road_frame import route_table
from carla_ast.scenario.schema import Car, Mover, Obstacle, Pedestrian, Scenario, Vehicle
from carla_ast.state import BODY, OBSTACLE, PEDESTRIAN, RULES, VEHICLE, Array, Stage

_WALKABLE_CELL = 0.1
FIXED_STARTS = 100


class World:
    """A start is [actors, 4] in the road frame: x, y, vx, vy for a pedestrian; x, y, speed, heading for a box."""

    def __init__(self, scenario: Scenario, road: Road | None = None) -> None:
        self.scenario = scenario
        self.road = road or build_road(scenario)
        actors = (scenario.ego, *scenario.actors)
        spans = np.array([_start_spans(actor, self.road) for actor in actors], dtype=float)
        self.start_low, self.start_high = spans[..., 0], spans[..., 1]
        self.bodies = np.concatenate([_body(actor, scenario.step) for actor in actors])
        self.bodies["home_s"] = spans[:, 0].mean(axis=1)
        self.adversaries = np.flatnonzero(self.bodies["adversary"])
        self.action_scale = np.array([_action_scale(actor) for actor in scenario.adversaries])  # [adversaries, 2]
        rules = _rules(scenario, self.road)
        walkable = self._walkable_grid(rules)
        route = route_table(self.road.route, self.road.first_s)
        self.stage = Stage(rules, self.bodies, route, walkable, _scripts(actors))

    @property
    def actors(self) -> int:
        """The ego included."""
        return len(self.bodies)

    @property
    def horizon(self) -> int:
        return self.scenario.horizon

    def draw_starts(self, rng: np.random.Generator, count: int) -> Array:
        return rng.uniform(self.start_low, self.start_high, (count, *self.start_low.shape))

    def training_starts(self, seed: int) -> Array:
        return self.draw_starts(np.random.default_rng([seed, 1]), FIXED_STARTS)

    def test_starts(self, seed: int) -> Array:
        return self.draw_starts(np.random.default_rng([seed, 2]), FIXED_STARTS)

    def _walkable_grid(self, rules: Array) -> Array:
        if self.road.walkable is None:
            return np.zeros((0, 0), dtype=bool)
        import shapely

        left, bottom, right, top = self.road.walkable.bounds
        rules["grid_x"], rules["grid_y"], rules["grid_cell"] = left, bottom, _WALKABLE_CELL
        x = np.arange(left, right, _WALKABLE_CELL) + _WALKABLE_CELL / 2
        y = np.arange(bottom, top, _WALKABLE_CELL) + _WALKABLE_CELL / 2
        shapely.prepare(self.road.walkable)
        return np.ascontiguousarray(shapely.contains_xy(self.road.walkable, x[:, None], y[None, :]))


def _start_spans(actor: Car | Pedestrian | Obstacle, road: Road) -> list[tuple[float, float]]:
    if isinstance(actor, Obstacle):
        return [actor.x, actor.y, (0.0, 0.0), actor.heading]
    if isinstance(actor, Pedestrian):
        return [actor.start.x, actor.start.y, actor.start.vx, actor.start.vy]
    return [actor.start.x, actor.start.y or (road.route_d, road.route_d), actor.start.speed, actor.start.heading]


def _body(actor: Car | Pedestrian | Obstacle, step: float) -> Array:
    body = np.zeros(1, BODY)
    for name in set(BODY.names or ()) & set(type(actor).model_fields) - {"kind"}:
        body[name] = getattr(actor, name)
    if isinstance(actor, Pedestrian):
        body["kind"] = PEDESTRIAN
    else:
        body["kind"] = VEHICLE if isinstance(actor, Car) else OBSTACLE
        body["half_length"], body["half_width"] = actor.length / 2, actor.width / 2
    if isinstance(actor, Car):
        body["delay_steps"] = round(actor.delay / step)
    if isinstance(actor, Mover):
        (body["min_s"], body["max_s"]), (body["min_d"], body["max_d"]) = actor.area.x, actor.area.y
    return body


def _action_scale(actor: Pedestrian | Vehicle) -> tuple[float, float]:
    """The command that a learner's action of 1 stands for. At speed, a vehicle can use little of its steering."""
    if isinstance(actor, Pedestrian):
        return actor.max_acceleration, actor.max_acceleration
    usable = math.atan2(actor.max_lateral_acceleration * actor.wheelbase, (sum(actor.start.speed) / 2) ** 2)
    return max(actor.max_acceleration, actor.max_brake), min(actor.max_steering, usable)


def _rules(scenario: Scenario, road: Road) -> Array:
    rules = np.zeros(1, RULES)
    rules["step"], rules["horizon"], rules["decide_every"] = scenario.step, scenario.horizon, scenario.decide_every
    rules["passed_by"] = math.inf if scenario.passed_by is None else scenario.passed_by
    rules["route_d"], rules["side"] = road.route_d, -1.0 if road.left_hand else 1.0
    rules["min_friction"], rules["max_friction"] = scenario.ego.friction or (math.inf, math.inf)
    rules["min_mass"], rules["max_mass"] = scenario.ego.mass
    return rules


def _scripts(actors: tuple[Car | Pedestrian | Obstacle, ...]) -> Array:
    written = [actor.manoeuvre if isinstance(actor, Mover) else () for actor in actors]
    scripts = np.full((len(actors), max(1, *map(len, written)), 3), np.nan)
    for script, legs in zip(scripts, written, strict=True):
        for row, leg in zip(script, legs, strict=False):
            row[:] = leg.duration, leg.along, leg.across
    return scripts
