"""What a planner's trajectories show, without calling it again: where they start, and how well the car follows them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from carla_ast.actors.geometry import rotate, speed
from carla_ast.regression.easy_scenes import EMPTY, easy_trials
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import play
from carla_ast.simulation.twin import Twin
from carla_ast.state import EGO, HEADING, YAW, Array, D, S, X, Y
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import Plan
from carla_ast.sut.driver import Driver

HELD_FOR = 1.0  # s
PlanLog = Sequence[tuple[Array, Plan]]  # each with the ego's state when it was made


def start_offset(world: World, ego: Array, plan: Plan) -> tuple[float, float, float]:
    """How far ahead of the car and to its left the plan starts, and how much of that a late first point explains."""
    lead, car = max(plan.points[0, 0], 0.0), world.scenario.ego
    ahead, left = _planned_from(world, ego, plan, lead)
    return ahead - speed(ego) * lead, left, max(car.max_acceleration, car.max_brake) * lead**2 / 2


def top_speed(plan: Plan) -> float:
    steps = np.diff(plan.points, axis=0)
    return float((np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0]).max())


def tracking_errors(world: World, log: PlanLog) -> Array:
    """[plans]: the car's distance from each after following it alone for HELD_FOR, or to its end. `world` is easy."""
    step, trials = world.scenario.step, easy_trials(world)[[EMPTY] * len(log)]
    trials.starts[:, EGO] = [(ego[S], ego[D], speed(ego), ego[YAW]) for ego, _ in log]
    lasts = np.minimum([plan.points[-1, 0] for _, plan in log], HELD_FOR)
    horizons = np.maximum(np.floor(lasts / step + 1e-6), 1).astype(np.int64)
    episodes = play(Twin(world, _Holding(world, [plan for _, plan in log])), replace(trials, horizons=horizons))
    ends = zip(episodes.latest()[:, EGO], (plan for _, plan in log), episodes.steps * step, strict=True)
    return np.array([np.hypot(*_planned_from(world, *end)) for end in ends])


def _planned_from(world: World, ego: Array, plan: Plan, time: float) -> tuple[float, float]:
    """The plan's point for this time, ahead and to the left of the point of the car that it is for."""
    x, y = (np.interp(time, plan.points[:, 0], plan.points[:, axis]) for axis in (1, 2))
    ahead, left = rotate(x - ego[X], y - ego[Y], -ego[HEADING])
    return ahead + plan.rear_axle * world.scenario.ego.wheelbase / 2, left


class _Holding(Driver):
    """Answers once in each slot, with that slot's plan."""

    def __init__(self, world: World, plans: list[Plan]) -> None:
        super().__init__(world)
        self._given, self.period = plans, 2 * HELD_FOR

    def _reset(self, slots: Array, seeds: Array) -> None:
        """Its plans are given."""

    def _decide(self, seen: Observations) -> Array:
        self.plans = {slot: self._given[slot] for slot in seen.slots.tolist()}
        return np.zeros((len(seen.slots), 2))
