"""A kept episode, with what the rules found in it."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.masking import mask
from carla_ast.state import Array, Record
from carla_ast.support.text import visible

COLLISION = "collision"  # the rule whose cells are the kinds
NO_KIND = -1


class Verdict(IntEnum):
    """On the contact that ended an episode."""

    NONE = 0  # no collision
    AVOIDABLE = 1
    UNAVOIDABLE = 2
    SIDE = 3
    STOPPED = 4

    @property
    def label(self) -> str:
        return self.name.lower()


COLLISION_VERDICTS = tuple(verdict for verdict in Verdict if verdict != Verdict.NONE)

# The evidence is NaN where it does not apply. Times count from the episode's start.
JUDGEMENT = np.dtype(
    [
        ("verdict", "i8"),
        ("kind", "i8"),  # of an avoidable failure, else NO_KIND
        ("impact_speed", "f8"),  # the ego's
        ("onset_time", "f8"),  # the first of the unbroken hazard frames that end in the collision
        ("brake_time", "f8"),  # when the ego first braked from the onset on
        ("margin", "f8"),  # the room that the careful driver would have kept; negative if it too would have hit
        ("careful_speed", "f8"),  # at which it takes over: the ego's, or the limit if the ego was speeding
        ("careful_impact_speed", "f8"),  # its speed at the contact, if it too has one
        ("swerve", "f8"),  # how far the ego steered into the other; the careful driver then just holds its line
        ("near_miss_ttc", "f8"),  # the least time to collision of an episode that is kept as a near miss
    ]
)


class Violation(NamedTuple):
    """One rule, broken in one episode. Times count from the episode's start."""

    rule: str
    actor: int  # whom it concerns; 0 if only the ego
    onset: float  # from when the planner should have done otherwise
    end: float  # by when the rule was broken
    margin: float  # above 0: how clearly, in the rule's own unit
    cell: int  # tells the rule's violations apart; the archive keeps one in each
    value: float  # the figure that the rule's words quote, such as a speed
    account: str = ""  # what happened, in words


@dataclass(frozen=True)
class Entry:
    episode: int  # its number in the run
    record: Episodes  # this one alone
    judgement: Record  # JUDGEMENT
    adversary: str  # the name of what steered
    parameters: Array  # that adversary's, for this episode
    fault: str | None = None  # how the planner failed, if it did
    violations: tuple[Violation, ...] = ()  # the most harmful first

    def __post_init__(self) -> None:
        object.__setattr__(self, "fault", self.fault and visible(mask(self.fault)))

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.judgement["verdict"])

    @property
    def kind(self) -> int:
        return int(self.judgement["kind"])

    @property
    def near_miss(self) -> bool:
        return not math.isnan(self.judgement["near_miss_ttc"])

    @property
    def contact_blamed(self) -> bool:
        """Whether it ended in a contact that breaks a rule."""
        return any(0 < violation.actor == self.record.struck[0] for violation in self.violations)

    def violation_of(self, rule: str) -> Violation:
        return next(violation for violation in self.violations if violation.rule == rule)

    def breaks(self, rule: str) -> bool:
        return any(violation.rule == rule for violation in self.violations)
