"""What a planner could remember at each frame: of another actor, and of its own braking."""

import math

from carla_ast.actors.geometry import is_visible, speed
from carla_ast.episodes import Episodes
from carla_ast.judging.hazard import HAZARD_MARGIN, is_hazard, relation
from carla_ast.judging.judge import BRAKING
from carla_ast.state import EGO, VD, Array
from carla_ast.support.compiled import kernel

STILL = 0.2  # m/s

# Seconds stood, metres gone away from the ego's path, and seconds braked. Then the moments at which something last
# began or happened, NEVER if it has not. Then the latest velocity across.
STOOD, RETREATED, BRAKED, HAZARD_FROM, SEEN_FROM, SET_OFF, TURNED, LET_GO, WAY, HISTORY_SIZE = range(10)
NEVER = -math.inf


@kernel
def forget(history: Array) -> None:
    for column in range(len(history)):
        history[column] = NEVER if HAZARD_FROM <= column <= LET_GO else 0.0


@kernel
def remember(bodies: Array, episodes: Episodes, row: int, step: int, actor: int, history: Array) -> bool:
    """Brings the history up to this frame, before the planner answers it. Returns whether it sees a hazard."""
    frame, time, last = episodes.states[row, step], episodes.times[row, step], max(step - 1, 0)
    other, elapsed = frame[actor], time - episodes.times[row, last]
    _, _, clearance, closing = relation(frame, bodies, actor, 0.0)
    if speed(other) < STILL:
        history[STOOD] += elapsed
    elif speed(episodes.states[row, last, actor]) < STILL:
        history[SET_OFF] = time
    if clearance > 0.0 and closing < 0.0:
        history[RETREATED] -= closing * elapsed
    if abs(other[VD]) > STILL:
        if other[VD] * history[WAY] < 0.0:
            history[TURNED] = time
        history[WAY] = other[VD]
    if step > 0 and episodes.commands[row, last, EGO, 0] <= BRAKING:
        history[BRAKED] += elapsed
    elif step > 1 and episodes.commands[row, step - 2, EGO, 0] <= BRAKING:
        history[LET_GO] = episodes.times[row, last]
    visible = is_visible(frame, bodies, actor)
    hazard = visible and is_hazard(frame, bodies, actor, HAZARD_MARGIN)
    history[SEEN_FROM] = _began(history[SEEN_FROM], visible, time)
    history[HAZARD_FROM] = _began(history[HAZARD_FROM], hazard, time)
    return hazard


@kernel
def _began(since: float, lasts: bool, time: float) -> float:
    if not lasts:
        return NEVER
    return time if since == NEVER else since
