"""The planner passes parked vehicles too fast to stop for someone who comes out from behind one."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from carla_ast.actors.geometry import hides, speed
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED, careful_driver, is_slowing_from_start, take_over
from carla_ast.judging.rule import ROUNDING, Rule, blank_assessments, speed_cell
from carla_ast.judging.rules.collision import collision_fitness
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Record, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES_PER_S, SECONDS
from carla_ast.support.units import KMH, kmh

_SHEDDING = 1.0  # m/s²: an ego that has slowed this hard since its start could not yet have been slower


class BlindSpeed(Rule):
    """Its margin is the room that the careful driver keeps from the prudent speed, and its value the ego's speed."""

    harm: ClassVar[int] = 70

    speed: Annotated[float, METRES_PER_S.up_to(17)] = Field(30 * KMH, gt=0, le=40)  # the prudent one
    hidden_within: Annotated[float, SECONDS] = Field(2.0, ge=0, le=60)  # seconds before the onset

    def applies(self, world: World) -> bool:
        return bool(world.bodies["vulnerable"].any() and not world.bodies["vulnerable"][1:].all())

    def assess(self, world: World, episodes: Episodes, judgements: Array) -> Array:
        assessments = blank_assessments(episodes.size)
        _assess(world.stage, episodes, judgements, self.speed, self.hidden_within, assessments)
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        fastest = max(violation.value for violation in violations)
        return (
            f"Hit someone who came out from behind a parked vehicle, which it passed at up to {kmh(fastest)}. "
            f"From {kmh(self.speed)} a careful driver would have stopped."
        )

    def account(self, world: World, violation: Violation, judgement: Record) -> str:
        return (
            f"It was at {kmh(violation.value)} when someone came out from behind a parked vehicle, and hit them at "
            f"{kmh(judgement['impact_speed'])}. From {kmh(self.speed)} a careful driver would have stopped."
        )

    def fitness(self, world: World, episodes: Episodes, judgements: Array) -> tuple[Array, Array]:
        """Without a frontal contact, an episode is as near as it came to one."""
        cells, scores = super().fitness(world, episodes, judgements)
        toward_contact = np.minimum(collision_fitness(world, episodes, judgements)[1], 0.0) - 2.0
        return cells, np.maximum(scores, toward_contact)


@kernel
def _assess(
    stage: Stage, episodes: Episodes, judgements: Array, prudent: float, hidden_within: float, assessments: Array
) -> None:
    bodies = stage.bodies
    for row in range(len(assessments)):
        actor, judgement, result = episodes.struck[row], judgements[row], assessments[row]
        if math.isnan(judgement.careful_speed) or not bodies[actor].vulnerable:
            continue
        frames, times = episodes.states[row, : episodes.steps[row] + 1], episodes.times[row]
        onset = np.searchsorted(times[: len(frames)], judgement.onset_time)
        if not _was_hidden(frames, times, bodies, actor, onset, hidden_within):
            continue
        if is_slowing_from_start(frames, times, onset, _SHEDDING):
            continue
        driver, own_speed = careful_driver(stage, episodes.seeds[row]), speed(frames[onset, EGO])
        as_driven = take_over(driver, frames, times, bodies, actor, onset, own_speed, STOPPED)[0]
        slower = take_over(driver, frames, times, bodies, actor, onset, min(prudent, own_speed), STOPPED)[0]
        # Where the careful driver stops from the ego's own speed too, speed is not the cause.
        result.margin = slower if as_driven <= 0.0 else -as_driven
        result.actor, result.value, result.cell = actor, own_speed, speed_cell(own_speed)
        result.onset, result.end = times[onset], times[len(frames) - 1]


@kernel
def _was_hidden(frames: Array, times: Array, bodies: Array, actor: int, onset: int, seconds: float) -> bool:
    for index in range(onset, -1, -1):
        if times[onset] - times[index] > seconds + ROUNDING:
            break
        for other in range(1, len(bodies)):
            if speed(frames[index, other]) < STOPPED and hides(frames[index], bodies, other, actor):
                return True
    return False
