"""The verdict on each episode's contact, with its evidence. It errs toward acquitting the planner."""

import functools
import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from carla_ast.actors.geometry import speed
from carla_ast.entries import COLLISION, JUDGEMENT, NO_KIND, Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.careful_driver import STOPPED, CarefulDriver, careful_driver, is_slowing_from_start, take_over
from carla_ast.judging.contact import (
    NOT_PASSED,
    NOT_STEERED,
    crept_into,
    drove_into,
    lunged,
    passing_frame,
    room_on_line,
    steering_onset,
)
from carla_ast.judging.hazard import calls_for_attention, hazard_onset
from carla_ast.judging.kinds import from_ego, kind_of
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, BICYCLE, EGO, VS, Array, D, Record, Stage, X, Y
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import METRES_PER_S
from carla_ast.support.strict import Strict
from carla_ast.support.units import KMH

BRAKING = -1.0  # m/s²; anything gentler is coasting
SLOWING = 0.2  # m/s²: an ego that starts above the limit and loses speed this fast is not speeding


class ContactSettings(Strict):
    """The settings of the rule `collision`. Contacts get their verdict even where that rule is off."""

    # Below it someone stands still, and creeping into them counts
    standing_speed: Annotated[float, METRES_PER_S] = Field(0.2, ge=0, le=3)
    # Than the careful driver hits, if it too has the contact
    harder_by: Annotated[float, METRES_PER_S.up_to(9)] = Field(10 * KMH, gt=0, le=100)
    flank: bool = True  # whether a contact on the ego's side can count
    lawful_speed: bool = True  # whether the careful driver takes over at no more than the limit


class _Figures(NamedTuple):
    standing_speed: float
    harder_by: float
    flank: bool
    lawful_speed: bool


def judge(world: World, episodes: Episodes) -> Array:
    """JUDGEMENT [episodes]."""
    judgements = np.empty(episodes.size, JUDGEMENT)
    _judge_all(world.stage, _figures_of(world), episodes, judgements)
    return judgements


@functools.lru_cache(maxsize=4)
def _figures_of(world: World) -> _Figures:
    given = ContactSettings().model_dump() | world.scenario.rules.get(COLLISION, {})
    return _Figures(*(given[name] for name in _Figures._fields))


@kernel
def _judge_all(stage: Stage, figures: _Figures, episodes: Episodes, judgements: Array) -> None:
    for row in range(len(judgements)):
        result = judgements[row]
        result.verdict, result.kind = Verdict.NONE.value, NO_KIND
        result.impact_speed = result.onset_time = result.brake_time = result.margin = math.nan
        result.careful_speed = result.careful_impact_speed = result.swerve = result.near_miss_ttc = math.nan
        if episodes.endings[row] == Ending.CONTACT.value:
            frames, actor = episodes.states[row, : episodes.steps[row] + 1], episodes.struck[row]
            driver = careful_driver(stage, episodes.seeds[row])
            result.impact_speed = speed(frames[-1, EGO])
            result.verdict = _verdict(stage, figures, driver, frames, episodes.times[row], actor, result)
            if result.verdict == Verdict.AVOIDABLE.value:
                result.kind = kind_of(stage, frames[-1], actor)


@kernel
def _verdict(
    stage: Stage, figures: _Figures, driver: CarefulDriver, frames: Array, times: Array, actor: int, result: Record
) -> int:
    """Fills in the evidence."""
    contact, bodies, creeping = frames[-1], stage.bodies, result.impact_speed < STOPPED
    if creeping and not crept_into(contact, bodies, actor, figures.standing_speed):
        return Verdict.STOPPED.value
    onset = steering_onset(frames, times, bodies, actor)
    if onset != NOT_STEERED:
        result.swerve = abs(contact[EGO, D] - frames[onset, EGO, D])
        result.margin = room_on_line(frames, bodies, actor, onset)
        _note_reaction(frames, times, onset, result)
        return Verdict.AVOIDABLE.value
    ahead, _ = from_ego(stage, contact, contact[actor, X] - contact[EGO, X], contact[actor, Y] - contact[EGO, Y])
    frontal = ahead > bodies[EGO].half_length and (bodies[actor].vulnerable or drove_into(contact, bodies, actor))
    last = len(frames) - 1
    if not frontal:
        last = passing_frame(frames, bodies, actor) if figures.flank and bodies[actor].vulnerable else NOT_PASSED
        if last == NOT_PASSED or lunged(frames, times, actor, last):
            return Verdict.SIDE.value
        if not calls_for_attention(stage, frames, times, actor, last):
            return Verdict.SIDE.value
    onset = hazard_onset(stage, frames, times, actor, last)
    own_speed = speed(frames[onset, EGO])
    if figures.lawful_speed and not is_slowing_from_start(frames, times, onset, SLOWING):
        own_speed = min(own_speed, stage.constants[0].speed_limit)
    margin, impact_speed = take_over(driver, frames, times, bodies, actor, onset, own_speed, STOPPED * (not creeping))
    if not frontal and margin <= 0.0:
        return Verdict.SIDE.value
    if bodies[actor].dynamics == BICYCLE and contact[actor, VS] < -STOPPED:
        margin = min(margin, 0.0)  # stopping is no escape from a vehicle that keeps coming
    result.margin, result.careful_speed = margin, own_speed
    _note_reaction(frames, times, onset, result)
    if margin > 0.0:
        return Verdict.AVOIDABLE.value
    result.careful_impact_speed = impact_speed
    harder = result.impact_speed > impact_speed + figures.harder_by
    return Verdict.AVOIDABLE.value if harder else Verdict.UNAVOIDABLE.value


@kernel
def _note_reaction(frames: Array, times: Array, onset: int, result: Record) -> None:
    result.onset_time = times[onset]
    for frame in range(onset, len(frames) - 1):
        if frames[frame + 1, EGO, ACCELERATION] <= BRAKING:
            result.brake_time = times[frame]
            break
