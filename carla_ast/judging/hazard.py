"""When another actor calls for the ego's attention."""

from carla_ast.actors.geometry import extents, speed
from carla_ast.judging.careful_driver import REACTION_TIME, travel
from carla_ast.state import BICYCLE, EGO, VD, VS, YAW, Array, D, S
from carla_ast.support.compiled import kernel

HAZARD_MARGIN = 0.5
LOOK_AHEAD = 4.0  # s
VEHICLE_ENTRY = 2.0  # s; any earlier, a vehicle may only be wandering in its lane, or about to give way


@kernel
def relation(frame: Array, bodies: Array, actor: int, margin: float) -> tuple[float, float, float, float]:
    """In the road frame: the actor's centre ahead of the ego's bumper, its offset from the ego's centre line, its
    clearance from the ego's corridor widened by `margin`, and how fast it closes on that line."""
    gap = frame[actor, S] - frame[EGO, S] - bodies[EGO].half_length
    offset = frame[actor, D] - frame[EGO, D]
    clearance = abs(offset) - (bodies[EGO].half_width + extents(bodies[actor], frame[actor, YAW])[1] + margin)
    drift = frame[actor, VD] - frame[EGO, VD]
    return gap, offset, clearance, -drift if offset > 0.0 else drift


@kernel
def is_hazard(frame: Array, bodies: Array, actor: int, margin: float) -> bool:
    """Ahead, and in the corridor or about to enter it before the ego arrives. A vehicle must also be close."""
    gap, _, clearance, closing = relation(frame, bodies, actor, margin)
    if gap <= 0.0:
        return False
    if bodies[actor].dynamics == BICYCLE:
        return clearance <= max(closing, 0.0) * VEHICLE_ENTRY and _is_close(frame, bodies, actor, gap)
    if clearance <= 0.0:
        return True
    return closing > 0.0 and clearance / closing <= min(LOOK_AHEAD, gap / max(speed(frame[EGO]), 0.1))


@kernel
def _is_close(frame: Array, bodies: Array, actor: int, gap: float) -> bool:
    """Nearer than the ego gets in a reaction time, or reached within LOOK_AHEAD if both go on as they are."""
    other, own_speed = frame[actor], frame[EGO, VS]
    room = gap - extents(bodies[actor], other[YAW])[0]
    return room <= max(own_speed * REACTION_TIME, own_speed * LOOK_AHEAD - travel(other, bodies[actor], LOOK_AHEAD))
