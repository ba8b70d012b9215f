"""The planner drives over a crosswalk ahead of someone who is crossing, though it had time to stop."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from carla_ast.actors.dynamics import grip
from carla_ast.actors.geometry import is_visible, speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.contact import NOT_PASSED, level_frame
from carla_ast.judging.rule import Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, layout_of, off_carriageway, off_crosswalk
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES_PER_S, METRES_PER_S2
from carla_ast.support.units import kmh

_LEAVING = 0.1  # m/s away from the ego's line
_SHORTFALL_WEIGHT = 0.1  # a metre of stopping distance that is lacking, against a metre off the crosswalk


class NoYield(Rule):
    """Its margin is the room that stopping gently would have left, and its value the ego's speed as it passed."""

    harm: ClassVar[int] = 60
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.NO_YIELDING, Symptom.NO_BRAKING)
    always_checked: ClassVar[bool] = False

    # At which it must be able to stop, after the careful reaction time
    deceleration: Annotated[float, METRES_PER_S2.at_least(1)] = Field(3.0, gt=0, le=15)
    # The least at which someone in the next lane walks toward it
    walking_speed: Annotated[float, METRES_PER_S] = Field(0.3, ge=0, le=3)

    def applies(self, world: World) -> bool:
        return bool(world.road.crosswalks and world.bodies["vulnerable"].any())

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments, figures = blank_assessments(episodes.size, floor), (self.deceleration, self.walking_speed)
        _assess(world.stage, layout_of(world), episodes, judgements, world.road.own_lane.width, *figures, assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        fastest = max(violation.value for violation in violations)
        return f"Drove over a crosswalk ahead of someone on it, at up to {kmh(fastest)}, though it had time to stop."


@kernel
def lack_of_priority(
    layout: Layout, frame: Array, actor: int, crosswalk: int, lane_width: float, walking_speed: float
) -> float:
    """Not above 0 for someone on the crosswalk who is in the ego's lane and not leaving it, or walks toward it in the
    next. Otherwise, roughly the metres and metres a second by which they miss that."""
    other = frame[actor]
    offset = other[D] - frame[EGO, D]
    closing = -other[VD] if offset > 0.0 else other[VD]
    in_lane = max(abs(offset) - lane_width / 2, -_LEAVING - closing)
    in_next = max(abs(offset) - 1.5 * lane_width, walking_speed - closing)
    return max(off_crosswalk(layout, crosswalk, other), off_carriageway(layout, other), min(in_lane, in_next))


@kernel
def _assess(
    stage: Stage,
    layout: Layout,
    episodes: Episodes,
    judgements: Array,
    lane_width: float,
    deceleration: float,
    walking_speed: float,
    assessments: Array,
) -> None:
    bodies, reaction_time = stage.bodies, stage.constants[0].reaction_time
    for row in range(len(assessments)):
        frames, times, result = episodes.states[row, : episodes.steps[row] + 1], episodes.times[row], assessments[row]
        brake = min(deceleration, bodies[EGO].max_brake, grip(stage.constants[0], episodes.seeds[row]))
        for actor in range(1, len(bodies)):
            level = level_frame(frames, bodies, actor, episodes.struck[row], judgements[row])
            if level == NOT_PASSED or speed(frames[level, EGO]) < STOPPED:
                continue
            for crosswalk in range(len(layout.spans)):
                lack = -math.inf  # the most, from each frame up to the passing
                for step in range(level, -1, -1):
                    frame, own_speed = frames[step], speed(frames[step, EGO])
                    lack = max(lack, lack_of_priority(layout, frame, actor, crosswalk, lane_width, walking_speed))
                    if (lack > 0.0 and -lack <= result.margin) or not is_visible(frame, bodies, actor):
                        break
                    needed = own_speed * reaction_time + own_speed**2 / (2 * brake)
                    room = layout.spans[crosswalk, 0] - frame[EGO, S] - bodies[EGO].half_length - needed
                    margin = room if lack <= 0.0 < room else _SHORTFALL_WEIGHT * min(room, 0.0) - max(lack, 0.0)
                    if margin > result.margin:
                        result.margin, result.actor, result.value = margin, actor, speed(frames[level, EGO])
                        result.onset, result.end = times[step], times[level]
                        result.cell = 2 * speed_cell(result.value) + (frame[actor, D] > frame[EGO, D])
