"""The planner stays well over the limit. The figures are nuPlan's."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from carla_ast.actors.geometry import speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import is_slowing_from_start
from carla_ast.judging.judge import SLOWING
from carla_ast.judging.rule import ROUNDING, Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, layout_of, profile_at
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, S
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES_PER_S, SECONDS
from carla_ast.support.units import kmh


class Speeding(Rule):
    """Its margin is the top speed above what is tolerated, and its value that top speed."""

    harm: ClassVar[int] = 30
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.SPEEDING,)

    tolerance: Annotated[float, METRES_PER_S.up_to(9)] = Field(2.23, ge=0, le=30)  # m/s over the limit
    seconds: Annotated[float, SECONDS] = Field(1.0, ge=0, le=60)

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments = blank_assessments(episodes.size, floor)
        _assess(layout_of(world), episodes, self.tolerance, self.seconds, assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        top = max(violation.value for violation in violations)
        return f"Drove at up to {kmh(top)} where the limit is {kmh(world.road.speed_limit)}."


@kernel
def _assess(layout: Layout, episodes: Episodes, tolerance: float, seconds: float, assessments: Array) -> None:
    for row in range(len(assessments)):
        frames, times = episodes.states[row, : episodes.steps[row] + 1], episodes.times[row]
        result, first, top = assessments[row], 0, 0.0
        started_over = True
        for frame in range(len(frames)):
            own_speed = speed(frames[frame, EGO])
            tolerated = profile_at(layout, frames[frame, EGO, S]).lawful_speed + tolerance
            started_over &= own_speed > tolerated
            if own_speed <= tolerated or (started_over and is_slowing_from_start(frames, times, frame, SLOWING)):
                first, top = frame + 1, 0.0
                result.margin = max(result.margin, min(own_speed - tolerated, 0.0) - seconds)
                continue
            top, missing = max(top, own_speed), seconds - (times[frame] - times[first])
            margin = top - tolerated if missing <= ROUNDING else -missing
            if margin >= result.margin:
                result.margin, result.value, result.cell = margin, top, speed_cell(top - tolerated)
                result.onset, result.end = times[first], times[frame]
