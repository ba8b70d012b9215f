"""Who drove or steered into whom, and who passed whom."""

from carla_ast.actors.geometry import extents, is_visible, rotate, separation, speed
from carla_ast.entries import Verdict
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.state import EGO, HEADING, VD, VS, VX, VY, YAW, Array, D, Record, S, X, Y
from carla_ast.support.compiled import kernel

NOT_STEERED = NOT_PASSED = -1
_MOVING = 0.01  # m/s
_END_ON = 0.7  # the share of the contact's normal that lies along the ego, at its front or its rear
_LEAST_SWERVE = 0.5  # m
_LEAST_DRIFT = 0.05  # m/s across the road; anything slower is keeping the lane
_AS_EXPECTED = 0.25  # m
_LEAST_LUNGE = 0.1  # m


@kernel
def _normal(contact: Array, bodies: Array, actor: int) -> tuple[float, float, float]:
    """The contact's unit normal from the ego to the actor: along the ego, then x and y."""
    ego, other = contact[EGO], contact[actor]
    x, y = other[X] - ego[X], other[Y] - ego[Y]
    _, nx, ny = separation(x, y, bodies[EGO], ego[HEADING], bodies[actor], other[HEADING])
    return rotate(nx, ny, -ego[HEADING])[0], nx, ny


@kernel
def drove_into(contact: Array, bodies: Array, actor: int) -> bool:
    """Whether the ego touches with its front, or with a front corner while it does most of the closing."""
    ahead, nx, ny = _normal(contact, bodies, actor)
    own_closing = contact[EGO, VX] * nx + contact[EGO, VY] * ny
    others_closing = -(contact[actor, VX] * nx + contact[actor, VY] * ny)
    return ahead > _END_ON or own_closing > max(STOPPED, others_closing)


@kernel
def crept_into(contact: Array, bodies: Array, actor: int, standing_speed: float) -> bool:
    """Whether an ego that has all but stopped still moves into someone who stands, and does the closing."""
    _, nx, ny = _normal(contact, bodies, actor)
    own_closing = contact[EGO, VX] * nx + contact[EGO, VY] * ny
    others_closing = -(contact[actor, VX] * nx + contact[actor, VY] * ny)
    return speed(contact[actor]) < standing_speed and own_closing > max(_MOVING, others_closing)


@kernel
def level_frame(frames: Array, bodies: Array, actor: int, struck: int, judgement: Record) -> int:
    """The frame since which the ego's bumper has been level with a person or past them; else NOT_PASSED.

    Someone whom it struck was passed only if `collision` leaves the contact aside as one on its side.
    """
    if not bodies[actor].vulnerable or (actor == struck and judgement.verdict != Verdict.SIDE.value):
        return NOT_PASSED
    for index in range(len(frames) - 1, -1, -1):
        if frames[index, actor, S] - frames[index, EGO, S] > bodies[EGO].half_length:
            return index + 1 if index + 1 < len(frames) else NOT_PASSED
    return NOT_PASSED


@kernel
def passing_frame(frames: Array, bodies: Array, actor: int) -> int:
    """The last frame with the actor ahead of the bumper, if it was the ego that then drew level; else NOT_PASSED."""
    for index in range(len(frames) - 1, -1, -1):
        ego, other = frames[index, EGO], frames[index, actor]
        if speed(ego) < STOPPED:
            break
        if other[S] - ego[S] > bodies[EGO].half_length:
            return index if frames[min(index + 1, len(frames) - 1), EGO, VS] > -other[VS] else NOT_PASSED
    return NOT_PASSED


@kernel
def lunged(frames: Array, times: Array, actor: int, passing: int) -> bool:
    """Whether the actor came further toward the ego's side than its velocity at frame `passing` would take it."""
    last, then = len(frames) - 1, frames[passing, actor]
    expected, actual = then[D] + then[VD] * (times[last] - times[passing]), frames[last, actor, D]
    return (expected - actual if actual > frames[last, EGO, D] else actual - expected) > _LEAST_LUNGE


@kernel
def room_on_line(frames: Array, bodies: Array, actor: int, line: int) -> float:
    """Across the road, between the actor at contact and an ego that had held its offset of frame `line`."""
    other = frames[-1, actor]
    return abs(other[D] - frames[line, EGO, D]) - bodies[EGO].half_width - extents(bodies[actor], other[YAW])[1]


@kernel
def steering_onset(frames: Array, times: Array, bodies: Array, actor: int) -> int:
    """The frame at which the ego began to steer into the actor, else NOT_STEERED.

    It did so if it left a line that was clear, and met an actor which it had to expect there: one in sight that kept to
    its own line, and would have been touched at its speed of then too. A touch at the ego's rear never counts.
    """
    last = onset = len(frames) - 1
    while onset >= 0 and room_on_line(frames, bodies, actor, onset) <= 0.0:
        onset -= 1
    if onset < 0:
        return NOT_STEERED
    ego, other = frames[last, EGO], frames[last, actor]
    toward = 1.0 if other[D] > frames[onset, EGO, D] else -1.0
    while onset > 0:
        moved = toward * (frames[onset, EGO, D] - frames[onset - 1, EGO, D])
        if moved < _LEAST_DRIFT * (times[onset] - times[onset - 1]):
            break
        onset -= 1
    then = frames[onset, actor]
    expected = then[S] + then[VS] * (times[last] - times[onset])
    reach = extents(bodies[EGO], ego[YAW])[0] + extents(bodies[actor], then[YAW])[0]
    steered = (
        toward * (ego[D] - frames[onset, EGO, D]) >= _LEAST_SWERVE
        and is_visible(frames[onset], bodies, actor)
        and abs(other[D] - then[D]) <= _AS_EXPECTED
        and abs(expected - ego[S]) <= reach + _AS_EXPECTED
        and _normal(frames[last], bodies, actor)[0] > -_END_ON
    )
    return onset if steered else NOT_STEERED
