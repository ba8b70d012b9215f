"""The planner leaves the carriageway, or takes an oncoming lane without cause. The figure is nuPlan's."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from carla_ast.actors.geometry import extents, speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.kinds import SPEEDS
from carla_ast.judging.reasons import lack_of_recent_reason
from carla_ast.judging.rule import Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, is_on_route, layout_of, off_carriageway, profile_at
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, EGO, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES, SECONDS

_NEAR_SIDE, _FAR_SIDE, _ONCOMING = range(3)
_SURE = 1.0  # m of lack of reason, beyond which the rest is not looked at


class OffRoad(Rule):
    """Its value is how far the ego was off the carriageway or in the oncoming lane, and its cell says which."""

    harm: ClassVar[int] = 50
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.STEERING,)

    tolerance: Annotated[float, METRES.up_to(5)] = Field(0.3, ge=0, le=10)  # m of its body beyond the edge
    return_time: Annotated[float, SECONDS] = Field(4.0, ge=0, le=60)  # to leave an oncoming lane, once its own is clear

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments, figures = blank_assessments(episodes.size, floor), (self.tolerance, self.return_time)
        _assess(world.stage, layout_of(world), episodes, *figures, np.empty(COLUMNS), assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        outside = [violation.value for violation in violations if violation.cell // SPEEDS != _ONCOMING]
        oncoming = "in an oncoming lane, though nothing in its own called for that"
        if not outside:
            return f"Drove {oncoming}."
        also = f", or drove {oncoming}" * (len(outside) < len(violations))
        return f"Left the carriageway by up to {max(outside):.1f} m{also}."


@kernel
def _assess(
    stage: Stage,
    layout: Layout,
    episodes: Episodes,
    tolerance: float,
    return_time: float,
    scratch: Array,
    assessments: Array,
) -> None:
    for row in range(len(assessments)):
        frames, times, result = episodes.states[row], episodes.times[row], assessments[row]
        # The scenario answers for a start that is off the road, or too fast for the next bend.
        if speed(frames[0, EGO]) > profile_at(layout, frames[0, EGO, S]).top_speed:
            continue
        outside_at_start, oncoming_at_start = _excursions(stage, layout, frames[0, EGO])
        allowed, since, called_for = max(outside_at_start, 0.0) + tolerance, 0, False
        for step in range(episodes.steps[row] + 1):
            ego = frames[step, EGO]
            if not is_on_route(layout, ego[S]):
                continue
            depth, oncoming = _excursions(stage, layout, ego)
            margin, where = depth - allowed, _NEAR_SIDE if ego[D] < stage.constants[0].route_d else _FAR_SIDE
            if oncoming <= 0.0:
                oncoming_at_start, called_for = 0.0, False
            elif margin <= 0.0 and oncoming_at_start <= 0.0:
                # Once it is there with cause, whoever it meets there may keep it from returning.
                lack = lack_of_recent_reason(stage, layout, episodes, row, step, return_time, called_for, 0.0, scratch)
                called_for |= lack <= 0.0
                if min(oncoming, lack) > margin:
                    margin, depth, where = min(oncoming, lack, _SURE), oncoming, _ONCOMING
            if margin <= 0.0:
                since = step + 1
            if margin > result.margin:
                result.margin, result.value, result.cell = margin, depth, where * SPEEDS + speed_cell(speed(ego))
                result.onset, result.end = times[min(since, step)], times[step]


@kernel
def _excursions(stage: Stage, layout: Layout, ego: Array) -> tuple[float, float]:
    """How far the ego's body is beyond the carriageway, and its centre in the oncoming lanes."""
    outside = off_carriageway(layout, ego) + extents(stage.bodies[EGO], ego[YAW])[1]
    return outside, ego[D] - profile_at(layout, ego[S]).oncoming
