"""A scenario laid on its road, as the arrays that simulators, rules and search work with."""

import math

import numpy as np

from carla_ast.scenario.road import Road, straight_road
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.stage import build_stage, start_ranges
from carla_ast.state import POINT_MASS, Array

FIXED_STARTS = 100


class World:
    """A start is [actors, 4] in the road frame: x, y, vx, vy for a pedestrian; x, y, speed, heading for a box."""

    def __init__(self, scenario: Scenario, road: Road | None = None) -> None:
        self.scenario = scenario
        self.road = road or _road_of(scenario)
        self.start_low, self.start_high = start_ranges(scenario, self.road)
        self.stage = build_stage(scenario, self.road)
        self.bodies = self.stage.bodies
        self.adversaries = np.flatnonzero(self.bodies["adversary"])
        self.action_scale = np.array(
            [_action_scale(self, actor) for actor in self.adversaries.tolist()]
        )  # [adversaries, 2]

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


def _road_of(scenario: Scenario) -> Road:
    if not scenario.place:
        return straight_road(scenario)
    from carla_ast.scenario.laying import lay  # reading maps takes libraries that are slow to import

    return lay(scenario, scenario.place)


def _action_scale(world: World, actor: int) -> tuple[float, float]:
    """The command that a learner's action of 1 stands for. At speed, a vehicle can use little of its steering."""
    body = world.bodies[actor]
    if body["dynamics"] == POINT_MASS:
        return body["max_acceleration"], body["max_acceleration"]
    usual_speed = (world.start_low[actor, 2] + world.start_high[actor, 2]) / 2
    usable = math.atan2(body["max_lateral_acceleration"] * body["wheelbase"], usual_speed**2)
    return max(body["max_acceleration"], body["max_brake"]), min(body["max_steering"], usable)
