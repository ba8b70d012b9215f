"""Filling the table of features. A record holds its own history, so `describe_step` is called for every step."""

import math

from carla_ast.actors.geometry import clip, extents, is_visible, norm, speed
from carla_ast.episodes import Episodes
from carla_ast.features.table import FAR, LONG_AGO, NOT_NOW
from carla_ast.judging.careful_driver import STOPPED, careful_driver
from carla_ast.judging.hazard import HAZARD_MARGIN, LOOK_AHEAD, is_hazard, relation
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.layout import Layout, off_carriageway, off_crosswalk
from carla_ast.state import ACCELERATION, BICYCLE, BOX, COLUMNS, EGO, VD, VS, YAW, Array, D, Record, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.perception import perceive_actor

STILL = 0.2  # m/s
MOST_URGENT = 0  # as the actor to describe
_URGENT = 1.5  # s of slack
_FAR_AHEAD, _CLOSE, _BERTH = 4.5, 6.0, 1.2  # s, m, m: within which a planner may well brake for someone
_RECENT = 1.0  # s
_HARDEST = 30.0  # m/s²: any more is as good as infinite


@kernel
def describe_step(
    stage: Stage, layout: Layout, episodes: Episodes, row: int, step: int, chosen: int, memory: Array, seen: Array
) -> int:
    """Complete the record of the chosen actor, all but ANSWER, and return that actor.

    `memory` is FEATURES [actors], of which the ego's holds its own past. `seen` [actors, COLUMNS] is worked in.
    """
    frame, period = episodes.states[row, step], stage.constants[0].step
    brake = careful_driver(stage, episodes.seeds[row]).brake
    first = second = hazards = 0
    first_urgency = second_urgency = math.inf
    _copy(frame[EGO], seen[EGO])
    for actor in range(1, len(stage.bodies)):
        own, received = memory[actor], perceive_actor(stage, episodes, row, step, actor, seen[actor])
        if not received:
            _copy(frame[actor], seen[actor])
        if step == 0:
            _forget(seen[actor], own)
        visible, speed_before, across_before = received or is_visible(frame, stage.bodies, actor), own.speed, own.across
        _describe_scene(stage, seen, actor, visible, own)
        _describe_danger(stage, frame, actor, visible, brake, own)
        _remember_motion(speed_before, across_before, period, own)
        _remember_sightings(received, visible, period, own)
        urgency = own.arrival + 2.0 * max(own.least_clearance, 0.0) if own.gap > 0.0 else FAR - own.gap
        urgency = -math.inf if actor == chosen else own.slack - FAR if own.hazard else urgency
        hazards += int(own.hazard)
        if urgency < first_urgency:
            second, second_urgency, first, first_urgency = first, first_urgency, actor, urgency
        elif urgency < second_urgency:
            second, second_urgency = actor, urgency
    own = memory[first]
    own.next_gap, own.next_clearance, own.hazards = memory[second].gap, memory[second].least_clearance, hazards
    _describe_ego(stage, episodes, row, step, memory[EGO], own)
    _describe_further(stage, layout, seen, first, own)
    _describe_company(seen, first, memory)
    return first


@kernel
def origin(stage: Stage) -> float:
    """The s from which `place` counts: about where the first adversary starts."""
    for body in stage.bodies:
        if body.adversary:
            return float(round(body.home_s))
    return 0.0


@kernel
def _copy(state: Array, out: Array) -> None:
    for index in range(COLUMNS):
        out[index] = state[index]


@kernel
def _forget(state: Array, own: Record) -> None:
    own.speed, own.across, own.slow_across = norm(state[VS], state[VD]), state[VD], state[VD]
    own.age_narrow = own.age_middle = own.age_wide = own.age = own.urgent_for = own.in_view = NOT_NOW
    own.stood = own.standing_for = own.entries = own.last_across = own.retreated = own.top_speed = 0.0
    own.since_turn = own.since_start = own.since_missed = LONG_AGO
    own.furthest, own.was_received, own.in_path_for = -FAR, 0.0, NOT_NOW
    own.top_left = own.top_right = own.top_oncoming = own.top_acceleration = own.top_deceleration = 0.0
    own.missed_for = own.longest_miss = 0.0


@kernel
def _describe_scene(stage: Stage, seen: Array, actor: int, visible: bool, own: Record) -> None:
    state, ego_speed = seen[actor], speed(seen[EGO])
    gap, offset, clearance, closing = relation(seen, stage.bodies, actor, 0.0)
    if not visible:
        gap, clearance = FAR, FAR
    elif gap > 0.0 and stage.bodies[actor].shape == BOX:
        gap = max(gap - extents(stage.bodies[actor], state[YAW])[0], 1e-3)
    arrival = gap / max(ego_speed - state[VS], 0.1)
    own.ego_speed, own.gap, own.offset, own.clearance, own.closing = ego_speed, gap, offset, clearance, closing
    own.along, own.across, own.speed = state[VS], state[VD], norm(state[VS], state[VD])
    own.arrival = min(arrival, LONG_AGO)
    own.least_clearance = clearance - max(closing, 0.0) * clip(gap / max(ego_speed, 0.1), 0.0, LOOK_AHEAD)
    own.entry = min(max(clearance, 0.0) / max(closing, 1e-3), LONG_AGO)


@kernel
def _describe_danger(stage: Stage, frame: Array, actor: int, visible: bool, brake: float, own: Record) -> None:
    """From the true state, as the judge does."""
    body, state, ego_speed = stage.bodies[actor], frame[actor], own.ego_speed
    own.hazard = visible and is_hazard(frame, stage.bodies, actor, HAZARD_MARGIN)
    gap = state[S] - frame[EGO, S] - stage.bodies[EGO].half_length
    room, along = gap - extents(body, state[YAW])[0], state[VS]
    approach = ego_speed - along
    if not visible or gap <= 0.0 or ego_speed <= 0.0:
        own.needed_braking, own.slack = 0.0, LONG_AGO
        return
    # The room that braking at 1 m/s² would take.
    taken = max(approach, 0.0) ** 2 / 2 if along > 0.0 else ego_speed * (ego_speed / 2 - along)
    needed, slack = taken / max(room, 1e-3), (room - taken / brake) / max(approach, 1e-3)
    if body.dynamics == BICYCLE and along > 0.0 > state[ACCELERATION]:
        room -= along**2 / (2 * state[ACCELERATION])
        needed = max(needed, ego_speed**2 / (2 * max(room, 1e-3)))
        slack = min(slack, (room - ego_speed**2 / (2 * brake)) / ego_speed)
    own.needed_braking, own.slack = min(needed, _HARDEST), clip(slack, -LONG_AGO, LONG_AGO)


@kernel
def _remember_motion(speed_before: float, across_before: float, period: float, own: Record) -> None:
    toward, standing, crossing = -1.0 if own.offset > 0.0 else 1.0, own.speed < STILL, abs(own.across) > STILL
    own.acceleration = (own.speed - speed_before) / period
    own.swerving = toward * (own.across - across_before) / period
    own.top_speed, own.furthest = max(own.top_speed, own.speed), max(own.furthest, own.offset)
    own.top_left, own.top_right = max(own.top_left, own.across), max(own.top_right, -own.across)
    own.top_oncoming = max(own.top_oncoming, -own.along)
    own.top_acceleration = max(own.top_acceleration, own.acceleration)
    own.top_deceleration = max(own.top_deceleration, -own.acceleration)
    own.stood += period * standing
    own.standing_for = (own.standing_for + period) * standing
    own.since_start = _since(own.since_start, speed_before < STILL <= own.speed, period)
    own.since_turn = _since(own.since_turn, crossing and own.across * own.last_across < 0.0, period)
    own.retreated += period * (own.clearance > 0.0 and own.closing < -STILL)
    if crossing:
        own.last_across = own.across
    if not own.was_received:
        own.first_across, own.first_gap = own.across, own.gap
    own.slow_across += (own.across - own.slow_across) * min(period / _RECENT, 1.0)
    own.recent_gain, own.total_gain = toward * (own.across - own.slow_across), toward * (own.across - own.first_across)


@kernel
def _remember_sightings(received: bool, visible: bool, period: float, own: Record) -> None:
    ahead = own.gap > 0.0
    own.age_narrow = _lasted(own.age_narrow, ahead and own.least_clearance <= 0.25, period)
    own.age_middle = _lasted(own.age_middle, ahead and own.least_clearance <= 0.75, period)
    own.age_wide = _lasted(own.age_wide, ahead and own.least_clearance <= 1.25, period)
    own.entries += own.age_middle == 0.0
    own.age = _lasted(own.age, own.hazard > 0.0, period)
    own.urgent_for = _lasted(own.urgent_for, own.hazard > 0.0 and own.slack < _URGENT, period)
    own.in_view = _lasted(own.in_view, received, period)
    own.in_path_for = _lasted(own.in_path_for, ahead and own.clearance <= 0.0, period)
    own.missed_for = (own.missed_for + period) * own.was_received * (not received)
    own.longest_miss = max(own.longest_miss, own.missed_for)
    if not own.was_received:
        own.since_missed = NOT_NOW if visible and not received else LONG_AGO
    else:
        own.since_missed = _since(own.since_missed, own.since_missed == NOT_NOW, period) if received else NOT_NOW
    own.was_received = max(own.was_received, received)


@kernel
def _describe_ego(stage: Stage, episodes: Episodes, row: int, step: int, past: Record, own: Record) -> None:
    ego, period = episodes.states[row, step, EGO], stage.constants[0].step
    if step == 0:
        past.since_braking = past.since_release = past.since_reason = past.since_stop = LONG_AGO
        past.hardest_braking, past.ego_speed = 0.0, FAR
        past.braked = past.braking_for = past.ego_stood = past.last_command = 0.0
    else:
        command = clip(episodes.commands[row, step - 1, EGO, 0], -stage.bodies[EGO].max_brake, _HARDEST)
        let_go = past.last_command <= BRAKING < command
        past.since_release = period if let_go else _since(past.since_release, False, period)
        past.since_braking = _since(past.since_braking, command <= BRAKING, period)
        past.braked += period * (command <= BRAKING)
        if command <= BRAKING:
            past.braking_for = period + past.braking_for * (past.last_command <= BRAKING)
        past.ego_stood += period * (own.ego_speed < STOPPED)
        past.last_command, past.hardest_braking = command, max(past.hardest_braking, -command)
    past.since_stop = _since(past.since_stop, own.ego_speed < STOPPED <= past.ego_speed, period)
    past.ego_speed, own.since_stop, own.hardest_braking = own.ego_speed, past.since_stop, past.hardest_braking
    own.since_braking, own.since_release, own.braked = past.since_braking, past.since_release, past.braked
    own.ego_stood, own.last_command, own.time = past.ego_stood, past.last_command, step * period
    own.braking_for = past.braking_for
    own.ego_offset = ego[D] - stage.constants[0].route_d


@kernel
def _describe_further(stage: Stage, layout: Layout, seen: Array, actor: int, own: Record) -> None:
    state, body = seen[actor], stage.bodies[actor]
    own.along_speed, own.across_speed = abs(own.along), abs(own.across)
    own.lane_offset, own.approach = own.offset + own.ego_offset, own.ego_speed - own.along
    own.aside, own.ego_aside = abs(own.lane_offset), abs(own.ego_offset)
    own.course = math.degrees(math.atan2(own.across_speed, own.along if own.speed > 1e-3 else 1.0))
    own.slant = abs(own.course - 90.0)
    own.bearing = math.degrees(math.atan2(abs(own.offset), own.gap))
    later = own.offset + (own.across - seen[EGO, VD]) * clip(own.arrival, 0.0, LOOK_AHEAD)
    own.miss = own.clearance + abs(later) - abs(own.offset)
    own.place, own.ego_place = state[S] - origin(stage), seen[EGO, S] - origin(stage)
    own.off_crosswalk, own.off_carriageway = FAR, off_carriageway(layout, state)
    for crosswalk in range(len(layout.spans)):
        own.off_crosswalk = min(own.off_crosswalk, off_crosswalk(layout, crosswalk, state))
    own.length, own.actor = 2 * (body.half_length + body.radius), actor


@kernel
def _describe_company(seen: Array, actor: int, memory: Array) -> None:
    own = memory[actor]
    own.nearer = own.nearer_along = own.nearer_across = own.others = own.crowded = 0.0
    own.neighbour = own.neighbour_along = own.neighbour_offset = FAR
    for other in range(1, len(seen)):
        theirs = memory[other]
        if other != actor and theirs.in_view != NOT_NOW:
            own.others += 1.0
            along, across = seen[other, S] - seen[actor, S], seen[other, D] - seen[actor, D]
            own.neighbour_along = min(own.neighbour_along, abs(along))
            if norm(along, across) < own.neighbour:
                own.neighbour, own.neighbour_offset = norm(along, across), own.lane_offset + across
            if theirs.gap > 0.0:
                near = theirs.gap < _FAR_AHEAD * own.ego_speed + _CLOSE
                if near and (theirs.clearance < _BERTH or theirs.entry < _FAR_AHEAD):
                    own.crowded = max(own.crowded, 1.0 + (theirs.slack < _URGENT or theirs.gap < _CLOSE))
                own.nearer = max(own.nearer, norm(theirs.gap, theirs.offset) < norm(own.gap, own.offset))
                own.nearer_along = max(own.nearer_along, theirs.gap < own.gap)
                own.nearer_across = max(own.nearer_across, abs(theirs.offset) < abs(own.offset))


@kernel
def _since(seconds: float, happens: bool, period: float) -> float:
    return 0.0 if happens else min(seconds + period, LONG_AGO)


@kernel
def _lasted(seconds: float, lasts: bool, period: float) -> float:
    if not lasts:
        return NOT_NOW
    return 0.0 if seconds == NOT_NOW else seconds + period
