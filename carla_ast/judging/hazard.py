"""When another actor calls for the ego's attention."""

from carla_ast.compiled import kernel
from carla_ast.geometry import extents, speed
from carla_ast.state import EGO, VD, YAW, Array, D, S

HAZARD_MARGIN = 0.5
LOOK_AHEAD = 4.0  # s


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
    """Ahead, and in the corridor or about to enter it before the ego arrives."""
    gap, _, clearance, closing = relation(frame, bodies, actor, margin)
    if gap <= 0.0:
        return False
    if clearance <= 0.0:
        return True
    return closing > 0.0 and clearance / closing <= min(LOOK_AHEAD, gap / max(speed(frame[EGO]), 0.1))
