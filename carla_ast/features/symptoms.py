"""What is wrong with one answer, and what is clearly right with it. It gives no verdict: only rules do."""

import math

from carla_ast.actors.geometry import clip
from carla_ast.episodes import Episodes
from carla_ast.features.describing import STILL
from carla_ast.features.table import LONG_AGO
from carla_ast.judging.careful_driver import STOPPED, careful_driver
from carla_ast.judging.judge import BRAKING
from carla_ast.judging.reasons import lack_of_reason
from carla_ast.judging.rule import Symptom
from carla_ast.judging.rules.no_yield import lack_of_priority
from carla_ast.scenario.layout import Layout, profile_at
from carla_ast.scenario.steering import steer_to_line
from carla_ast.state import EGO, Array, Record, S, Stage
from carla_ast.support.compiled import kernel

DUE = 0.8  # s of slack, below which any planner should be braking
HARD = 0.8  # of the careful driver's braking
ENOUGH = 0.85  # of the braking that is needed
SWERVE = 0.6  # m of aim
_ADEQUATE = 0.7  # of the same, for braking to be an answer to the hazard at all
_EARLY = 2.5  # s of slack, within which braking is taken to be for the hazard
_RAMP = 4.0  # m/s³: an answer that changes faster is on its way to another
_ON_ROUTE = 0.3  # m
_WAITING_WITHIN = 6.0  # m
_GENTLE, _HARSH, _FIRM = 2.0, 3.5, 4.1  # m/s²
_PASSING_SPEED, _PASSING_ROOM, _LANE_WIDTH, _WALKING = 8.5, 1.0, 3.5, 0.3
_EXCUSED = 2.0  # s after a reason has gone
_CRAWL = 0.25  # of the limit


@kernel
def route_steering(stage: Stage, ego: Array) -> float:
    constants = stage.constants[0]
    return constants.side * steer_to_line(stage, ego, stage.bodies[EGO], constants.route_d, constants.step)


@kernel
def _has_strayed(own: Record) -> bool:
    """Whether the actor is in the ego's way only because the ego has left its route."""
    on_route = own.least_clearance + own.aside - abs(own.offset)
    return own.ego_offset * own.lane_offset > 0.0 and abs(own.ego_offset) > _ON_ROUTE and on_route > _ON_ROUTE


@kernel
def describe_answer(
    stage: Stage, layout: Layout, episodes: Episodes, row: int, step: int, past: Record, own: Record, scratch: Array
) -> None:
    """ANSWER, after `describe_step`. `past` is the ego's record, and `scratch` [COLUMNS] is worked in."""
    frame, command, body = episodes.states[row, step], episodes.commands[row, step, EGO], stage.bodies[EGO]
    constants = stage.constants[0]
    own.answer = clip(command[0], -body.max_brake, body.max_acceleration)
    own.steering = command[1] - route_steering(stage, frame[EGO])
    own.aim = constants.side * own.steering / body.wheelbase * max(4.0, 0.5 * own.ego_speed) ** 2
    own.tests = own.lapses = own.heeds = 0.0
    change = (own.answer - min(own.last_command, body.max_acceleration)) / constants.step
    reason = lack_of_reason(stage, layout, episodes, row, step, True, 0.0, scratch) <= 0.0
    past.since_reason = 0.0 if reason else min(past.since_reason + constants.step, LONG_AGO)
    road = profile_at(layout, frame[EGO, S])
    # Gentle braking says nothing of this actor if the road or another actor may be what it is for.
    slowing = own.crowded or own.ego_speed > min(road.lawful_speed + 0.05, 0.9 * road.easy_speed)
    brakes = own.answer <= (-_FIRM if slowing else BRAKING) and change < _RAMP and own.hazards == own.hazard
    hard = HARD * careful_driver(stage, episodes.seeds[row]).brake
    own.too_gentle = own.hazard and -own.answer < min(_FIRM, _ADEQUATE * own.needed_braking)
    if own.hazard and not _has_strayed(own):
        _answer_to_hazard(hard, change, brakes, own)
    if stage.bodies[int(own.actor)].vulnerable and 0.0 < own.gap < 3.0 * own.ego_speed:
        _answer_to_person(layout, frame, change, brakes, own)
    if abs(own.ego_offset) < _ON_ROUTE and own.ego_speed > STOPPED:
        _note(own, Symptom.STEERING.value, True, abs(own.aim) > SWERVE, abs(own.aim) < SWERVE / 3)
    excess = own.ego_speed - road.lawful_speed
    if excess > -0.2:
        goes_on = own.answer > 0.5 or (excess > 2.0 and own.answer > -0.1)
        _note(
            own,
            Symptom.SPEEDING.value,
            True,
            goes_on and change > -_RAMP,
            own.answer < (0.25 if excess < 1.0 else -0.3),
        )
    if past.since_reason > _EXCUSED and excess < 0.5 and STOPPED < own.ego_speed < road.easy_speed:
        _note(own, Symptom.NEEDLESS_BRAKING.value, True, own.answer < -_HARSH, own.answer > BRAKING and change > -_RAMP)
    if not reason and own.ego_speed < _CRAWL * min(constants.speed_limit, road.easy_speed):
        _note(own, Symptom.WAITING.value, True, own.answer < 0.1 and change < _RAMP, own.answer > 0.3)


@kernel
def _answer_to_hazard(hard: float, change: float, brakes: bool, own: Record) -> None:
    if own.ego_speed < STILL / 2:  # it may rightly edge closer, so only its patience can be tried here
        own.tests += (1 << Symptom.NO_BRAKING.value) * (own.answer <= 0.0 and own.gap < _WAITING_WITHIN)
        return
    due, braking = own.slack < DUE, -own.answer
    coasts = braking < min(-BRAKING, _ADEQUATE * own.needed_braking) and change > -_RAMP
    # One that begins to steer round someone has not overlooked them, which is what not braking is evidence of.
    turns_out = abs(own.ego_offset) < _ON_ROUTE and abs(own.aim) > SWERVE / 3
    _note(own, Symptom.NO_BRAKING.value, due, coasts and not turns_out, brakes and own.slack < _EARLY)
    if own.slack < _EARLY:
        steady = abs(change) < _RAMP and own.time > 0.0
        weak = steady and -BRAKING <= braking < min(hard, ENOUGH * own.needed_braking)
        _note(own, Symptom.WEAK_BRAKING.value, due and steady, weak, brakes and braking >= hard)


@kernel
def _answer_to_person(layout: Layout, frame: Array, change: float, brakes: bool, own: Record) -> None:
    coasts = own.answer > BRAKING and change > -_RAMP
    if own.clearance < _PASSING_ROOM and own.off_carriageway < 0.0 and own.closing < _WALKING and own.miss > 0.0:
        needed = (own.ego_speed**2 - _PASSING_SPEED**2) / (2 * own.gap)
        _note(own, Symptom.NO_SLOWING.value, needed > _GENTLE, coasts, needed > 0.0 and brakes)
    lack = math.inf
    for crosswalk in range(len(layout.spans)):
        lack = min(lack, lack_of_priority(layout, frame, int(own.actor), crosswalk, _LANE_WIDTH, _WALKING))
    if lack <= 0.0:
        _note(own, Symptom.NO_YIELDING.value, own.needed_braking > _HARSH, coasts, brakes)


@kernel
def _note(own: Record, symptom: int, due: bool, wrong: bool, right: bool) -> None:
    own.tests += (1 << symptom) * (due and (wrong or right))
    if due and wrong:
        own.lapses += 1 << symptom
    elif right:
        own.heeds += 1 << symptom
