"""The planner brakes hard for nothing. The figure is nuPlan's limit of comfort."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from carla_ast.actors.geometry import speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.reasons import lack_of_reason, lack_of_recent_reason
from carla_ast.judging.rule import ROUNDING, Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, layout_of, profile_at
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, COLUMNS, EGO, Array, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES_PER_S2, SECONDS

_OVER_THE_LIMIT = 0.5  # m/s; any less is cruising, and no reason to brake hard
_WELL_UNDER = 0.5  # the share of the limit below which having been over it explains no more braking


class NeedlessBraking(Rule):
    """Its value is the deceleration. Its margin is the excess, or the metres that a reason lacks if they are fewer."""

    harm: ClassVar[int] = 20
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.NEEDLESS_BRAKING,)

    deceleration: Annotated[float, METRES_PER_S2.at_least(1)] = Field(4.05, gt=0, le=15)
    # Seconds for which a reason that has gone still excuses it
    memory: Annotated[float, SECONDS] = Field(2.0, ge=0, le=60)

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments, figures = blank_assessments(episodes.size, floor), (self.deceleration, self.memory)
        _assess(world.stage, layout_of(world), episodes, *figures, np.empty(COLUMNS), assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        hardest = max(violation.value for violation in violations)
        return f"Braked at up to {hardest:.1f} m/s² with nobody in or near its way."


@kernel
def _assess(
    stage: Stage, layout: Layout, episodes: Episodes, most: float, memory: float, scratch: Array, assessments: Array
) -> None:
    for row in range(len(assessments)):
        frames, times, result = episodes.states[row], episodes.times[row], assessments[row]
        result.margin, excused_until = max(result.margin, -most), -1.0
        for step in range(episodes.steps[row]):
            deceleration = -frames[step + 1, EGO, ACCELERATION]
            if deceleration - most <= result.margin or times[step] < excused_until:
                continue
            if lack_of_reason(stage, layout, episodes, row, step, True, result.margin, scratch) <= result.margin:
                excused_until = times[step] + memory
                continue
            lack = lack_of_recent_reason(stage, layout, episodes, row, step, memory, True, result.margin, scratch)
            if lack > result.margin and not _road_is_reason(stage, layout, frames, times, step, memory):
                result.margin, result.value = min(deceleration - most, lack), deceleration
                result.onset, result.end = times[step], times[step + 1]
                result.cell = speed_cell(speed(frames[step, EGO]))


@kernel
def _road_is_reason(stage: Stage, layout: Layout, frames: Array, times: Array, step: int, memory: float) -> bool:
    """Whether the ego is, or lately was, too fast for the limit, a bend or the end of the route."""
    limit = stage.constants[0].speed_limit
    too_fast = limit + _OVER_THE_LIMIT if speed(frames[step, EGO]) > _WELL_UNDER * limit else math.inf
    for earlier in range(step, -1, -1):
        if times[step] - times[earlier] > memory + ROUNDING:
            break
        ego = frames[earlier, EGO]
        if speed(ego) > min(too_fast, profile_at(layout, ego[S]).easy_speed):
            return True
    return False
