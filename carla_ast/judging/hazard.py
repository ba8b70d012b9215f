"""When another actor calls for the ego's attention."""

from carla_ast.actors.geometry import extents, is_visible, speed
from carla_ast.judging.careful_driver import travel
from carla_ast.state import BICYCLE, EGO, VD, VS, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel

HAZARD_MARGIN = 0.5
LOOK_AHEAD = 4.0  # s
VEHICLE_ENTRY = 2.0  # s; any earlier, a vehicle may only be wandering in its lane, or about to give way
_HEADWAY = 1.15  # s
_AS_EXPECTED = 0.5  # m


@kernel
def relation(frame: Array, bodies: Array, actor: int, margin: float) -> tuple[float, float, float, float]:
    """In the road frame: the actor's centre ahead of the ego's bumper, its offset from the ego's centre line, its
    clearance from the ego's corridor widened by `margin`, and how fast it closes on that line."""
    return _relation_to(frame, bodies, actor, margin, frame[EGO, D], frame[EGO, VD])


@kernel
def _relation_to(
    frame: Array, bodies: Array, actor: int, margin: float, line: float, line_speed: float
) -> tuple[float, float, float, float]:
    gap = frame[actor, S] - frame[EGO, S] - bodies[EGO].half_length
    offset, drift = frame[actor, D] - line, frame[actor, VD] - line_speed
    clearance = abs(offset) - (bodies[EGO].half_width + extents(bodies[actor], frame[actor, YAW])[1] + margin)
    return gap, offset, clearance, -drift if offset > 0.0 else drift


@kernel
def is_hazard(frame: Array, bodies: Array, actor: int, margin: float) -> bool:
    """Ahead, and in the corridor or about to enter it before the ego arrives. A vehicle must also be close."""
    return _is_hazard_on(frame, bodies, actor, margin, frame[EGO, D], frame[EGO, VD])


@kernel
def _is_hazard_on(frame: Array, bodies: Array, actor: int, margin: float, line: float, line_speed: float) -> bool:
    gap, _, clearance, closing = _relation_to(frame, bodies, actor, margin, line, line_speed)
    if gap <= 0.0:
        return False
    if bodies[actor].dynamics == BICYCLE:
        return clearance <= max(closing, 0.0) * VEHICLE_ENTRY and _is_close(frame, bodies, actor, gap)
    if clearance <= 0.0:
        return True
    return closing > 0.0 and clearance / closing <= min(LOOK_AHEAD, gap / max(speed(frame[EGO]), 0.1))


@kernel
def hazard_onset(stage: Stage, frames: Array, times: Array, actor: int, last: int) -> int:
    """The first of the unbroken run of frames, up to `last`, in which the actor calls for attention."""
    onset = last
    while onset > 0 and calls_for_attention(stage, frames, times, actor, onset - 1):
        onset -= 1
    return onset


@kernel
def calls_for_attention(stage: Stage, frames: Array, times: Array, actor: int, index: int) -> bool:
    """Whether the actor is a visible hazard at a frame of an episode that ends where the two meet.

    Steering aside does not end that for someone who is a hazard on the route's line, and who then only keeps to their
    course: the ego has moved to where they were going.
    """
    bodies, frame, route_d = stage.bodies, frames[index], stage.constants[0].route_d
    if not is_hazard(frame, bodies, actor, HAZARD_MARGIN):
        expected = frame[actor, D] + frame[actor, VD] * (times[len(frames) - 1] - times[index])
        if not bodies[actor].vulnerable or abs(expected - frames[-1, actor, D]) > _AS_EXPECTED:
            return False
        if not _is_hazard_on(frame, bodies, actor, HAZARD_MARGIN, route_d, 0.0):
            return False
    return is_visible(frame, bodies, actor)


@kernel
def _is_close(frame: Array, bodies: Array, actor: int, gap: float) -> bool:
    """Within HAZARD_MARGIN or the ego's _HEADWAY, or reached within LOOK_AHEAD if both go on as they are."""
    other, own_speed = frame[actor], frame[EGO, VS]
    room = gap - extents(bodies[actor], other[YAW])[0]
    reached = own_speed * LOOK_AHEAD - travel(other, bodies[actor], LOOK_AHEAD)
    return room <= max(HAZARD_MARGIN, own_speed * _HEADWAY, reached)
