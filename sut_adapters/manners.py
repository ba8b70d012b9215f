"""What the rules ask of `sound` and `defensive` beyond avoiding collisions."""

import math

from carla_ast.actors.geometry import clip, speed
from carla_ast.judging.hazard import relation
from carla_ast.judging.rules.no_yield import lack_of_priority
from carla_ast.scenario.layout import Layout, profile_at
from carla_ast.state import EGO, STATIC, VS, Array, S, Stage
from carla_ast.support.compiled import kernel

PASSING_SPEED = 8.0  # m/s, a little under 30 km/h
_GENTLE, _FULL_BRAKE, _MOST_ACCELERATION = 3.5, 9.0, 2.5  # m/s²
_CORNERING = 1.5  # times the speed of comfort
_TOWN_LIMIT = 17.0  # m/s; where it is higher, nobody comes out from behind a parked car
_PARKED_WITHIN, _PARKED_AHEAD = 3.0, 25.0  # m beside its path; m before which it has slowed


@kernel
def cruise(stage: Stage, layout: Layout, frame: Array, visible: Array, cruise_speed: float) -> float:
    """The acceleration toward its own speed, or a lower one for a bend, the route's end or parked cars."""
    ego, own_speed = frame[EGO], speed(frame[EGO])
    bend_speed = _CORNERING * profile_at(layout, ego[S] + 0.5 * own_speed).easy_speed
    acceleration = min(
        clip(cruise_speed - own_speed, -2.0, _MOST_ACCELERATION), max(2 * (bend_speed - own_speed), -6.0)
    )
    for actor in range(1, len(stage.bodies) if stage.constants[0].speed_limit <= _TOWN_LIMIT else 0):
        if visible[actor] and stage.bodies[actor].dynamics == STATIC:
            gap, _, clearance, _ = relation(frame, stage.bodies, actor, 0.0)
            if gap > -2 * stage.bodies[actor].half_length and clearance < _PARKED_WITHIN:
                acceleration = min(acceleration, _slow_to_pass(own_speed, gap - _PARKED_AHEAD, _GENTLE))
    return acceleration


@kernel
def must_yield(stage: Stage, layout: Layout, frame: Array, actor: int) -> bool:
    """To someone ahead on a crosswalk, who is in its lane or coming toward it."""
    if stage.bodies[actor].vulnerable and relation(frame, stage.bodies, actor, 0.0)[0] > 0.0:
        for crosswalk in range(len(layout.spans)):
            if lack_of_priority(layout, frame, actor, crosswalk, 4.0, 0.25) < 0.05:
                return True
    return False


@kernel
def make_room(stage: Stage, frame: Array, actor: int) -> float:
    """The most acceleration with which it passes someone close to its path slowly; infinite for anyone else."""
    gap, _, clearance, _ = relation(frame, stage.bodies, actor, 0.0)
    if not stage.bodies[actor].vulnerable or gap < -2.0 or clearance > 1.05:
        return math.inf
    own_speed = speed(frame[EGO])
    distance = (gap - own_speed * 0.5 - 2.0) * own_speed / max(own_speed - min(frame[actor, VS], 0.0), 0.1)
    return _slow_to_pass(own_speed, distance, _FULL_BRAKE if clearance < 1.0 else _GENTLE)


@kernel
def _slow_to_pass(own_speed: float, distance: float, hardest: float) -> float:
    needed = (own_speed**2 - PASSING_SPEED**2) / (2 * max(distance, 0.1))
    if distance > 0.0 and needed < 1.0:
        return _MOST_ACCELERATION if distance > 2 * own_speed else PASSING_SPEED - min(own_speed, PASSING_SPEED)
    return (
        max(-min(1.2 * needed, hardest), 4 * (PASSING_SPEED - own_speed)) if needed > 0.0 else PASSING_SPEED - own_speed
    )
