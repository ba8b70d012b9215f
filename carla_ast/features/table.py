"""The one table of features: of another actor as the planner received it, of its past, and of the ego.

All are in the road frame. An actor that is in plain sight but was not received has its true state.
"""

import numpy as np

from carla_ast.state import Array

SCENE = (
    "ego_speed",
    "gap",  # from the ego's bumper to a person's centre, or to a box
    "offset",  # from the ego's centre line
    "clearance",  # from the ego's path
    "along",  # the actor's velocity
    "across",
    "speed",
    "arrival",  # seconds until the ego is level with the actor
    "least_clearance",  # by then, if the actor keeps its velocity
    "needed_braking",  # to stop just short of it
    "slack",  # seconds until that is as much as the careful driver has
    "closing",  # on the ego's centre line
    "entry",  # seconds until the actor is in the ego's path
    "next_gap",  # of the next most urgent actor
    "next_clearance",
    "ego_offset",  # from its route
    "since_missed",  # since it was last received again after a miss; NOT_NOW during one
)
HISTORY = (
    "age_narrow",  # for how long `least_clearance` has stayed under 0.25, 0.75 and 1.25 m; else NOT_NOW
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
# The surrogate's trees are not fitted on these. Causes are.
FURTHER = (
    "along_speed",  # the sizes of `along` and `across`
    "across_speed",
    "lane_offset",  # from the ego's route
    "aside",  # the size of that
    "approach",  # the ego's speed, less `along`
    "course",  # degrees between the actor's velocity and the route
    "slant",  # and between it and the line straight across
    "bearing",  # in degrees
    "miss",  # the clearance as the ego arrives, on either side, if the actor keeps its velocity
    "place",  # along the road, from `origin`
    "ego_place",
    "off_crosswalk",  # negative on one
    "off_carriageway",
    "length",
    "actor",  # its number in the scenario
    "nearer",  # 1 if another that is ahead and received is nearer
    "nearer_along",  # the same, measured along the road; and across it
    "nearer_across",
    "others",  # how many others are received
    "crowded",  # 1 if braking may be for one of them; 2 if hard braking may
    "neighbour",  # the distance from the actor to the nearest of them
    "age",  # for how long it has been a visible hazard; else NOT_NOW
    "urgent_for",  # and one with little slack
    "in_view",  # for how long it has been received without a break; else NOT_NOW
    "standing_for",  # without a break
    "since_start",  # since it last set off
    "retreated",  # seconds in all for which it has moved away from the ego's path
    "recent_gain",  # in `closing`, over about a second
    "total_gain",  # and since it was first received
    "first_gap",  # when it was first received
    "braking_for",  # without a break, when it last did
    "since_release",  # since the planner last let go of the brake
    "ego_stood",  # seconds in all, so far
    "since_stop",  # since the ego last came to rest
    "hardest_braking",  # that the planner has asked for so far
    "ego_aside",  # the size of `ego_offset`
    "top_left",  # the actor's highest speeds so far: to the left, to the right, and toward the ego along the road
    "top_right",
    "top_oncoming",
    "top_acceleration",  # and its sharpest changes of speed
    "top_deceleration",
    "in_path_for",  # for how long it has been ahead in the ego's path; else NOT_NOW
    "longest_miss",  # the longest that it has gone undetected since it was first received
    "neighbour_along",  # the least distance along the road from the actor to another
    "neighbour_offset",  # the `lane_offset` of the nearest other; FAR with none
)
ANSWER = (
    "answer",  # the acceleration that the planner asked for, within the car's limits
    "steering",  # and its steering beyond what would keep the ego on its route
    "aim",  # the offset from the route for which that steers
    "too_gentle",  # 1 if its braking, if any, is far too little for the danger from this actor
    "tests",  # a bit for each Symptom that this answer tells of
    "lapses",  # for each that the answer shows
    "heeds",  # and for each that it is clearly free of
)
_WORKING = (
    "hazard",
    "hazards",
    "was_received",
    "last_across",
    "slow_across",
    "first_across",
    "since_reason",
    "missed_for",
)

NAMES = SCENE + HISTORY + OWN_ANSWER + FURTHER + ANSWER + _WORKING
FEATURES = np.dtype([(name, "f4") for name in NAMES])

LONG_AGO = 20.0  # s: the most that a `since_` feature counts to, and its value for what has never happened
NOT_NOW = -1.0
FAR = 200.0  # m: the gap and clearance of a hidden actor


def column(name: str) -> int:
    return NAMES.index(name)


def as_matrix(records: Array) -> Array:
    """A view of FEATURES [...] as float32 [..., NAMES]."""
    return records.view(np.float32).reshape(*records.shape, len(NAMES))
