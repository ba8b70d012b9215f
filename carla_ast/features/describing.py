"""Filling the table of features. A record holds its own history, so each function is called for every step in turn."""

import math

from carla_ast.actors.geometry import extents, is_visible, norm, speed
from carla_ast.episodes import Episodes
from carla_ast.features.table import FAR, LONG_AGO, NOT_NOW
from carla_ast.judging.hazard import HAZARD_MARGIN, LOOK_AHEAD, is_hazard, relation
from carla_ast.judging.judge import BRAKING
from carla_ast.state import EGO, VD, VS, YAW, Array, D, Record, Stage
from carla_ast.support.compiled import kernel

STILL = 0.2  # m/s


@kernel
def describe(stage: Stage, episodes: Episodes, row: int, step: int, actor: int, own: Record) -> None:
    """All but FURTHER and the `next_` features, before the planner answers the frame."""
    frame, period = episodes.states[row, step], stage.constants[0].step
    _describe_scene(stage, frame, actor, own)
    own.time = step * period
    if step == 0:
        own.age_narrow = own.age_middle = own.age_wide = own.stood = own.entries = own.last_across = 0.0
        own.since_turn = own.since_braking = LONG_AGO
        own.top_speed, own.furthest, own.braked, own.last_command = own.speed, own.offset, 0.0, 0.0
    else:
        own.last_command = max(episodes.commands[row, step - 1, EGO, 0], -stage.bodies[EGO].max_brake)
        braking = own.last_command <= BRAKING
        own.since_braking = _since(own.since_braking, braking, period)
        own.braked += period * braking
        own.stood += period * (own.speed < STILL)
    _remember(frame[actor], episodes.states[row, max(step - 1, 0), actor], period, own)


@kernel
def describe_further(stage: Stage, episodes: Episodes, row: int, step: int, actor: int, own: Record) -> None:
    """FURTHER, after `describe` and once the planner has answered the frame."""
    frame, period, bodies = episodes.states[row, step], stage.constants[0].step, stage.bodies
    if step == 0:
        own.retreated, own.since_start, own.since_release, own.released = 0.0, LONG_AGO, LONG_AGO, 0.0
        own.age = own.in_view = NOT_NOW
    else:
        set_off = own.speed >= STILL > speed(episodes.states[row, step - 1, actor])
        own.since_start = _since(own.since_start, set_off, period)
        let_go = step > 1 and episodes.commands[row, step - 2, EGO, 0] <= BRAKING < own.last_command
        own.since_release = period if let_go else _since(own.since_release, False, period)
        own.retreated -= period * own.closing * (own.clearance > 0.0 > own.closing)
    if own.braked > 0.0 and episodes.commands[row, step, EGO, 0] > BRAKING:
        own.released = 1.0
    visible = own.gap != FAR
    own.in_view = _lasted(own.in_view, visible, period)
    own.age = _lasted(own.age, visible and is_hazard(frame, bodies, actor, HAZARD_MARGIN), period)
    if own.age != NOT_NOW:  # findings speak only of hazards
        own.bearing = math.degrees(math.atan2(abs(own.offset), own.gap))
        own.nearer = _is_another_nearer(frame, bodies, actor)


@kernel
def _describe_scene(stage: Stage, frame: Array, actor: int, own: Record) -> None:
    bodies, state, ego_speed = stage.bodies, frame[actor], speed(frame[EGO])
    gap, offset, clearance, closing = relation(frame, bodies, actor, 0.0)
    if not is_visible(frame, bodies, actor):
        gap, clearance = FAR, FAR
    arrival, room = gap / max(ego_speed, 0.1), max(gap - extents(bodies[actor], state[YAW])[0], 0.1)
    own.ego_speed, own.ego_offset = ego_speed, frame[EGO, D] - stage.constants[0].route_d
    own.gap, own.offset, own.clearance, own.closing = gap, offset, clearance, closing
    own.along, own.across, own.speed = state[VS], state[VD], norm(state[VS], state[VD])
    own.arrival = min(arrival, LONG_AGO)
    own.least_clearance = clearance - max(closing, 0.0) * min(max(arrival, 0.0), LOOK_AHEAD)
    own.needed_braking = ego_speed * (ego_speed - state[VS]) / (2 * room) if gap > 0.0 else -1.0
    own.entry = min(max(clearance, 0.0) / max(closing, 1e-3), LONG_AGO)


@kernel
def _remember(state: Array, before: Array, period: float, own: Record) -> None:
    own.acceleration = (norm(state[VS], state[VD]) - norm(before[VS], before[VD])) / period
    own.swerving = (before[VD] - state[VD] if own.offset > 0.0 else state[VD] - before[VD]) / period
    own.age_narrow = (own.age_narrow + period) * (own.gap > 0.0 and own.least_clearance <= 0.25)
    own.age_middle = (own.age_middle + period) * (own.gap > 0.0 and own.least_clearance <= 0.75)
    own.age_wide = (own.age_wide + period) * (own.gap > 0.0 and own.least_clearance <= 1.25)
    own.entries += 0.0 < own.age_middle < 1.5 * period
    own.top_speed, own.furthest = max(own.top_speed, own.speed), max(own.furthest, own.offset)
    crossing = abs(own.across) > STILL
    own.since_turn = _since(own.since_turn, crossing and own.across * own.last_across < 0.0, period)
    if crossing:
        own.last_across = own.across


@kernel
def _since(seconds: float, happens: bool, period: float) -> float:
    return 0.0 if happens else min(seconds + period, LONG_AGO)


@kernel
def _lasted(seconds: float, lasts: bool, period: float) -> float:
    if not lasts:
        return NOT_NOW
    return 0.0 if seconds == NOT_NOW else seconds + period


@kernel
def _is_another_nearer(frame: Array, bodies: Array, actor: int) -> bool:
    """Among those ahead that the ego can see."""
    gap, offset, _, _ = relation(frame, bodies, actor, 0.0)
    for another in range(1, len(bodies)):
        ahead, aside, _, _ = relation(frame, bodies, another, 0.0)
        if ahead > 0.0 and norm(ahead, aside) < norm(gap, offset) and is_visible(frame, bodies, another):
            return True
    return False
