"""A pedestrian's plan as data: the legs that a behaviour tree plays, whether we wrote them or a model did."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, model_validator

from carla_ast.scenario.schema import Number, Seconds
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.support.strict import Strict

Action = Literal["walk", "stand_at", "meet_car"]
ACTIONS: tuple[Action, ...] = get_args(Action)
NUMBERS = ("vx", "vy", "y", "for_seconds", "until_car_within", "until_y")
MOST_LEGS = 8


class PlanLeg(Strict):
    """In the road frame. It ends as soon as any of its conditions holds; without one it lasts."""

    do: Action
    vx: Number = 0.0
    vy: Number = 0.0
    y: Number | None = None  # where to stand
    for_seconds: Seconds | None = None
    until_car_within: Seconds | None = None  # of reaching the pedestrian
    until_y: Number | None = None
    pedestrian: Annotated[int, Field(ge=1)] | None = None  # which of the adversaries; all, unless given

    @model_validator(mode="after")
    def _say_where_to_stand(self) -> "PlanLeg":
        if self.do == "stand_at" and self.y is None:
            raise ValueError("stand_at needs y")
        return self


def encode(legs: Sequence[PlanLeg], adversaries: int) -> Array:
    """[adversaries, MOST_LEGS, an index into ACTIONS and then NUMBERS]; what is absent is NaN."""
    if any((leg.pedestrian or 0) > adversaries for leg in legs):
        raise ValueError(f"pedestrian must be from 1 to {adversaries}")
    plan = np.full((adversaries, MOST_LEGS, 1 + len(NUMBERS)), np.nan)
    for number, rows in enumerate(plan, 1):
        own = [leg for leg in legs if leg.pedestrian in (None, number)]
        if not 1 <= len(own) <= MOST_LEGS:
            raise ValueError(f"pedestrian {number} has {len(own)} legs, and needs 1 to {MOST_LEGS}")
        rows[: len(own)] = [[ACTIONS.index(leg.do), *(getattr(leg, name) for name in NUMBERS)] for leg in own]
    return plan


def _scripts(centre: float, side: float, variety: float) -> list[list[PlanLeg]]:
    """`centre` is the y of the ego's line, `side` the sign of the way to it, and `variety` is in [0, 1]."""
    meet = PlanLeg(do="meet_car")
    dart_out = [PlanLeg(do="walk", until_car_within=2 + variety), meet]
    cross_and_turn_back = [PlanLeg(do="walk", vy=1.5 * side, until_y=centre + side * (variety - 0.5)), meet]
    hesitate = [
        PlanLeg(do="walk", vy=side, until_y=centre - 2.2 * side),
        PlanLeg(do="walk", for_seconds=0.5 + variety),
        meet,
    ]
    stop_in_the_lane = [PlanLeg(do="stand_at", y=centre + variety - 0.5, for_seconds=5), meet]
    walk_along_the_road = [PlanLeg(do="walk", vx=math.copysign(1.5, variety - 0.5), until_car_within=2.5), meet]
    return [dart_out, cross_and_turn_back, hesitate, stop_in_the_lane, walk_along_the_road]


def scripted_plans(world: World, starts: Array, rng: np.random.Generator) -> Array:
    """The teacher that needs no key: five ways in which pedestrians surprise drivers, in turn. One plan a start."""
    plans = []
    for episode, start in enumerate(starts.tolist()):
        centre, each = start[0][1], []
        for index, actor in enumerate(world.adversaries.tolist()):
            scripts = _scripts(centre, math.copysign(1.0, centre - start[actor][1]), rng.random())
            each.append(encode(scripts[(episode + index) % len(scripts)], 1))
        plans.append(np.concatenate(each))
    return np.array(plans)
