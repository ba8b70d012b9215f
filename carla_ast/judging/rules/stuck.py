"""The planner stands or crawls when it could go."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from carla_ast.actors.geometry import speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.reasons import lack_of_reason
from carla_ast.judging.rule import ROUNDING, Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, layout_of, profile_at
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, EGO, Array, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import SECONDS, SHARE

_PULLING_AWAY = 0.3  # m/s²: an ego that gains speed this fast is on its way, however slow it still is


class Stuck(Rule):
    """Its value is the seconds for which the ego stood or crawled with no reason, and its margin the excess."""

    harm: ClassVar[int] = 10
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.WAITING,)

    seconds: Annotated[float, SECONDS.up_to(300)] = Field(5.0, gt=0, le=600)
    # The share of the limit, or of a bend's speed, below which it crawls
    crawl: Annotated[float, SHARE] = Field(0.25, gt=0, le=1)

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments = blank_assessments(episodes.size, floor)
        _assess(world.stage, layout_of(world), episodes, self.seconds, self.crawl, np.empty(COLUMNS), assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        longest = max(violation.value for violation in violations)
        return f"Stood or crawled for up to {longest:.0f} s with nobody in or near its way."


@kernel
def _assess(
    stage: Stage, layout: Layout, episodes: Episodes, seconds: float, crawl: float, scratch: Array, assessments: Array
) -> None:
    constants = stage.constants[0]
    limit, window = min(constants.speed_limit, stage.bodies[EGO].max_speed), math.ceil(seconds / constants.step - 1e-6)
    for row in range(len(assessments)):
        frames, times, result, first = episodes.states[row], episodes.times[row], assessments[row], 0
        for step in range(episodes.steps[row] + 1):
            if times[episodes.steps[row]] - times[min(first, step)] - seconds + constants.step <= result.margin:
                break  # too little of the episode is left
            ego = frames[step, EGO]
            own_speed, short = speed(ego), math.inf
            if own_speed < crawl * limit and own_speed < crawl * profile_at(layout, ego[S]).easy_speed:
                short = -lack_of_reason(
                    stage, layout, episodes, row, step, True, min(seconds + result.margin, 0.0), scratch
                )
            if short >= 0.0:
                first = step + 1
                result.margin = max(result.margin, -seconds - short)
                continue
            lasted = times[step] - times[first]
            margin = lasted - seconds
            if margin >= -ROUNDING:
                gained = own_speed - speed(frames[max(step - window, first), EGO])
                margin = margin + constants.step if gained < _PULLING_AWAY * seconds else -constants.step
            if margin > result.margin:
                result.margin, result.value, result.onset, result.end = margin, lasted, times[first], times[step]
                result.cell = 2 * speed_cell(speed(frames[0, EGO])) + (own_speed >= STOPPED)
