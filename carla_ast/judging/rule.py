"""What a rule is: it reads episodes, and says of each whether it was broken or how near it came."""

from abc import abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar

import numpy as np

from carla_ast.actors.geometry import clip
from carla_ast.entries import Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.kinds import SPEED_BIN, SPEEDS
from carla_ast.scenario.world import World
from carla_ast.state import Array, Record
from carla_ast.support.compiled import kernel
from carla_ast.support.strict import Strict

# A Violation's numbers. The rule is broken where `margin` is above 0. Below 0 it says how near the episode came.
ASSESSMENT = np.dtype(
    [("actor", "i8"), ("onset", "f8"), ("end", "f8"), ("margin", "f8"), ("cell", "i8"), ("value", "f8")]
)
WORST = -20.0  # the fitness of an episode that came nowhere near
ROUNDING = 1e-9  # s by which times that are meant to be equal may differ


class Symptom(IntEnum):
    """What can be wrong with one answer of the planner. A cause is the circumstances in which it gives such answers."""

    NO_BRAKING = 0  # for a hazard that is close
    WEAK_BRAKING = 1
    STEERING = 2  # away from its route
    NO_YIELDING = 3  # to someone on a crosswalk
    NO_SLOWING = 4  # to pass someone who is close to its path
    SPEEDING = 5
    NEEDLESS_BRAKING = 6
    WAITING = 7  # with no reason


class Rule(Strict):
    """Its fields are its settings in a scenario's `rules` block. It is registered under `carla_ast.rules`."""

    harm: ClassVar[int] = 0  # findings are ordered by it, the highest first
    always_checked: ClassVar[bool] = True  # else `check` holds a planner to it only if the run found it broken
    symptoms: ClassVar[tuple[Symptom, ...]] = ()  # that lead to its violations; with none, no cause is looked for

    enabled: bool = True

    @abstractmethod
    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        """ASSESSMENT [episodes], begun with `blank_assessments`. `judgements` are the verdicts on their contacts.

        A margin below `floor` need not be worked out. It is 0 where only violations matter, which saves time.
        """

    @abstractmethod
    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        """The finding that these violations make."""

    def account(self, world: World, violation: Violation, judgement: Record) -> str:
        """What happened in one episode."""
        return f"From {violation.onset:.1f} s to {violation.end:.1f} s: {self.sentence(world, [violation])}"

    def applies(self, world: World) -> bool:
        """Whether anything in this scenario can break it."""
        return True

    def fitness(self, world: World, episodes: Episodes, judgements: Array) -> tuple[Array, Array]:
        """The cell that each episode is in or came nearest to, and the score that a search climbs."""
        assessments = self.assess(world, episodes, judgements, WORST)
        margins = assessments["margin"]
        return assessments["cell"], np.where(margins > 0, 2.0 - np.exp(-np.abs(margins)), np.maximum(margins, WORST))


@kernel
def speed_cell(own_speed: float) -> int:
    """For a rule that tells its violations apart by a speed."""
    return int(clip(own_speed / SPEED_BIN, 0.0, SPEEDS - 1.0))


def blank_assessments(count: int, floor: float) -> Array:
    """Of episodes that came nowhere near breaking the rule."""
    assessments = np.zeros(count, ASSESSMENT)
    assessments["margin"] = floor
    return assessments
