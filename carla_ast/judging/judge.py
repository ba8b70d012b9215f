"""The verdict on each episode, with its evidence. It errs toward acquitting the planner."""

import math

import numpy as np

from carla_ast.actors.dynamics import grip
from carla_ast.actors.geometry import is_visible, speed
from carla_ast.entries import JUDGEMENT, NO_KIND, Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.careful_driver import FULL_BRAKE, STOPPED, careful_margin
from carla_ast.judging.contact import NOT_STEERED, drove_into, room_on_line, steering_onset
from carla_ast.judging.hazard import HAZARD_MARGIN, is_hazard
from carla_ast.judging.kinds import from_ego, kind_of
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, BICYCLE, BOX, EGO, VS, Array, D, Record, Stage, X, Y
from carla_ast.support.compiled import kernel

BRAKING = -1.0  # m/s²; anything gentler is coasting


def judge(world: World, episodes: Episodes) -> Array:
    """JUDGEMENT [episodes]."""
    judgements = np.empty(episodes.size, JUDGEMENT)
    _judge_all(world.stage, episodes, judgements)
    return judgements


@kernel
def hazard_onset(frames: Array, bodies: Array, actor: int) -> int:
    """The first of the unbroken run of frames, up to the last, in which the actor is a visible hazard."""
    onset = len(frames) - 1
    while onset > 0:
        earlier = frames[onset - 1]
        if not (is_hazard(earlier, bodies, actor, HAZARD_MARGIN) and is_visible(earlier, bodies, actor)):
            break
        onset -= 1
    return onset


@kernel
def careful_brake(stage: Stage, seed: int) -> float:
    """The careful driver's full deceleration in an episode, on this car and this road."""
    return min(FULL_BRAKE, stage.bodies[EGO].max_brake, grip(stage.constants[0], seed))


@kernel
def _judge_all(stage: Stage, episodes: Episodes, judgements: Array) -> None:
    for row in range(len(judgements)):
        result = judgements[row]
        result.verdict, result.kind = Verdict.NONE.value, NO_KIND
        result.impact_speed = result.onset_time = result.brake_time = result.margin = math.nan
        result.swerve = result.near_miss_ttc = math.nan
        if episodes.endings[row] == Ending.CONTACT.value:
            frames = episodes.states[row, : episodes.steps[row] + 1]
            brake = careful_brake(stage, episodes.seeds[row])
            _judge_contact(stage, frames, episodes.times[row], episodes.struck[row], brake, result)


@kernel
def _judge_contact(stage: Stage, frames: Array, times: Array, actor: int, brake: float, result: Record) -> None:
    contact, bodies = frames[-1], stage.bodies
    result.impact_speed = speed(contact[EGO])
    ahead, _ = from_ego(stage, contact, contact[actor, X] - contact[EGO, X], contact[actor, Y] - contact[EGO, Y])
    if result.impact_speed < STOPPED:
        result.verdict = Verdict.STOPPED.value
        return
    is_box = bodies[actor].shape == BOX
    onset = steering_onset(frames, times, bodies, actor)
    if onset != NOT_STEERED:
        result.swerve = abs(contact[EGO, D] - frames[onset, EGO, D])
        result.margin = room_on_line(frames, bodies, actor, onset)
    elif ahead <= bodies[EGO].half_length or (is_box and not drove_into(contact, bodies, actor)):
        result.verdict = Verdict.SIDE.value
        return
    else:
        onset = hazard_onset(frames, bodies, actor)
        result.margin = careful_margin(frames, times, bodies, actor, onset, brake)
        if bodies[actor].dynamics == BICYCLE and contact[actor, VS] < -STOPPED:
            result.margin = min(result.margin, 0.0)  # stopping is no escape from a vehicle that keeps coming
    result.onset_time = times[onset]
    for frame in range(onset, len(frames) - 1):
        if frames[frame + 1, EGO, ACCELERATION] <= BRAKING:
            result.brake_time = times[frame]
            break
    if result.margin > 0.0:
        result.verdict, result.kind = Verdict.AVOIDABLE.value, kind_of(stage, contact, actor)
    else:
        result.verdict = Verdict.UNAVOIDABLE.value
