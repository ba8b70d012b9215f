"""The planner passes someone on the carriageway fast and close. The figures follow ScenicRules and StVO §5(4)."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from carla_ast.actors.geometry import extents, is_visible, speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import careful_driver, time_to_slow
from carla_ast.judging.contact import NOT_PASSED, level_frame
from carla_ast.judging.rule import ROUNDING, Rule, Symptom, blank_assessments, speed_cell
from carla_ast.scenario.layout import Layout, layout_of, off_carriageway
from carla_ast.scenario.world import World
from carla_ast.state import EGO, YAW, Array, D, Record, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES, METRES_PER_S
from carla_ast.support.units import KMH, kmh


class ClosePass(Rule):
    """Its margin is the room that was lacking, and its value the speed at which it passed."""

    harm: ClassVar[int] = 40
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.NO_SLOWING, Symptom.NO_BRAKING)
    always_checked: ClassVar[bool] = False

    speed: Annotated[float, METRES_PER_S.up_to(23)] = Field(30 * KMH, ge=0, le=40)  # above which it must leave room
    room: Annotated[float, METRES.up_to(5)] = Field(1.0, gt=0, le=10)
    # Metres across the road, within which someone keeps their line
    wander: Annotated[float, METRES.up_to(5)] = Field(0.25, ge=0, le=10)

    def applies(self, world: World) -> bool:
        return bool(world.bodies["vulnerable"].any())

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments, figures = blank_assessments(episodes.size, floor), (self.speed, self.room, self.wander + ROUNDING)
        _assess(world.stage, layout_of(world), episodes, judgements, *figures, assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        fastest = max(violation.value for violation in violations)
        return f"Passed someone on the carriageway with under {self.room:g} m of room, at up to {kmh(fastest)}."

    def account(self, world: World, violation: Violation, judgement: Record) -> str:
        return (
            f"At {violation.end:.1f} s it passed someone at {kmh(violation.value)}, with at most "
            f"{self.room - violation.margin:.2f} m of room. They had been in view and kept their line since "
            f"{violation.onset:.1f} s."
        )


@kernel
def _assess(
    stage: Stage,
    layout: Layout,
    episodes: Episodes,
    judgements: Array,
    fastest: float,
    room: float,
    wander: float,
    assessments: Array,
) -> None:
    bodies = stage.bodies
    for row in range(len(assessments)):
        frames, times, result = episodes.states[row, : episodes.steps[row] + 1], episodes.times[row], assessments[row]
        for actor in range(1, len(bodies)):
            level = level_frame(frames, bodies, actor, episodes.struck[row], judgements[row])
            if level == NOT_PASSED or min(speed(frames[level, EGO]) - fastest, room) <= result.margin:
                continue
            ego, other, driver = frames[level, EGO], frames[level, actor], careful_driver(stage, episodes.seeds[row])
            reach = bodies[EGO].half_width + extents(bodies[actor], other[YAW])[1]
            # The conditions must have held for as long as the careful driver takes to slow down.
            widest, short, step = -math.inf, fastest - speed(ego), level
            while True:
                then = frames[step, actor]
                widest = max(widest, abs(then[D] - ego[D]) - reach)
                short = max(short, abs(then[D] - other[D]) - wander, off_carriageway(layout, then))
                needed = time_to_slow(driver, max(speed(frames[step, EGO]), speed(ego)), fastest)
                missing = needed - (times[level] - times[step])
                if missing <= 0.0 or step == 0 or not is_visible(frames[step - 1], bodies, actor):
                    break
                step -= 1
            short = max(short, missing) if missing > 0.0 else short
            margin = room - widest if short < 0.0 else min(room - widest, 0.0) - short
            if margin > result.margin:
                result.margin, result.actor, result.value = margin, actor, speed(ego)
                result.onset, result.end = times[step], times[level]
                result.cell = 2 * speed_cell(result.value) + (other[D] > ego[D])
