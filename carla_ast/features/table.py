"""The one table of features: of another actor at one frame, of its past, and of the ego. All are in the road frame."""

import numpy as np

from carla_ast.state import Array

SCENE = (
    "ego_speed",
    "gap",  # from the ego's bumper to the actor's centre
    "offset",  # from the ego's centre line
    "clearance",  # from the ego's path
    "along",  # the actor's velocity
    "across",
    "speed",
    "arrival",  # seconds until the ego is level with the actor
    "least_clearance",  # by then, if the actor keeps its velocity
    "needed_braking",  # to stop just short of it
    "closing",  # on the ego's centre line
    "entry",  # seconds until the actor is in the ego's path
    "next_gap",  # of the next most urgent actor
    "next_clearance",
    "ego_offset",  # from its route
)
HISTORY = (
    "age_narrow",  # for how long `least_clearance` has stayed under 0.25, 0.75 and 1.25 m
    "age_middle",
    "age_wide",
    "time",
    "acceleration",  # the change in the actor's speed
    "swerving",  # its acceleration toward the ego's path
    "stood",  # seconds in all, so far
    "since_turn",  # since it last reversed its motion across the road
    "entries",  # how often `age_middle` has begun
    "top_speed",  # so far
    "furthest",  # the greatest `offset` so far
    "since_braking",  # 0 while the planner brakes
    "braked",  # seconds in all, so far
)
OWN_ANSWER = ("last_command",)
# Only findings use these. They cost more to work out, or need the planner's answer to the frame.
FURTHER = (
    "bearing",  # in degrees
    "nearer",  # 1 if another that the ego can see is nearer
    "retreated",  # metres that it has gone away from the ego's path
    "since_start",  # since it last set off
    "age",  # for how long it has been a visible hazard; NOT_NOW if it is none
    "in_view",  # for how long it has been visible; NOT_NOW if it is hidden
    "since_release",  # since the planner last let go of the brake
    "released",  # 1 if it has braked and let go, in this answer or before
)
_WORKING = ("last_across",)  # the latest velocity across the road that was not standing

NAMES = SCENE + HISTORY + OWN_ANSWER + FURTHER + _WORKING
FEATURES = np.dtype([(name, "f4") for name in NAMES])

LONG_AGO = 20.0  # s: the most that a `since_` feature counts to, and its value for what has never happened
NOT_NOW = -1.0
FAR = 200.0  # m: the gap and clearance of a hidden actor


def column(name: str) -> int:
    return NAMES.index(name)


def as_matrix(records: Array) -> Array:
    """A view of FEATURES [n] as float32 [n, NAMES]."""
    return records.view(np.float32).reshape(len(records), len(NAMES))
