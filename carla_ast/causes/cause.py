"""A cause: a symptom, and the bounds on features within which the planner shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from carla_ast.causes.vocabulary import BINS, HANDICAPS, NUDGE, SCALES, STRIDES, WORDS, times_in
from carla_ast.judging.rule import Symptom
from carla_ast.results.summary import Condition, Experiments, Finding
from carla_ast.state import Array


class Span(NamedTuple):
    """The bins of one feature from `low` up to `high`, which is left out."""

    word: int
    low: int
    high: int

    @classmethod
    def of(cls, condition: Condition) -> "Span":
        edges = SCALES[condition.feature].edges
        low, high = (
            open_end if bound is None else int(np.abs(edges - bound).argmin()) + 1
            for bound, open_end in ((condition.at_least, 0), (condition.below, BINS))
        )
        return cls(WORDS.index(condition.feature), low, high)

    @property
    def condition(self) -> Condition:
        edges = SCALES[WORDS[self.word]].edges
        at_least, below = (edges[end - 1] if 0 < end < BINS else None for end in (self.low, self.high))
        return Condition(feature=WORDS[self.word], at_least=at_least, below=below)

    def distance(self, bins: Array) -> Array:
        """In bins; 0 within it."""
        own = bins[:, self.word].astype(np.int16)
        return np.maximum(np.maximum(self.low - own, own - self.high + 1), 0) * STRIDES[self.word]


Region = tuple[Span, ...]  # sorted, with one span at most for each feature


def handicap(region: Region) -> float:
    """High if its words go with many causes, and so may only stand in for another."""
    return float(sum(HANDICAPS[word][[low > 0, high < BINS]].sum() for word, low, high in region))


def distance(region: Region, bins: Array) -> Array:
    return sum((span.distance(bins) for span in region), np.zeros(len(bins), np.int16))


def within(region: Region, bins: Array) -> Array:
    inside = np.ones(len(bins), bool)
    for word, low, high in region:
        own = bins[:, word]
        inside &= (own >= low) & (own <= high - 1)
    return inside


def within_any(regions: Sequence[Region], bins: Array) -> Array:
    return np.logical_or.reduce([np.zeros(len(bins), bool), *(within(region, bins) for region in regions)])


class Rhythm(NamedTuple):
    """In seconds."""

    period: float
    start: float
    length: float

    def holds(self, bins: Array) -> Array:
        return (times_in(bins) - self.start + NUDGE) % self.period < self.length


@dataclass(eq=False)
class Cause:
    """It keeps its identity while further answers move its region."""

    symptom: Symptom
    region: Region
    experiments: Experiments | None = None  # if they establish it
    failures: Counter[str] = field(default_factory=Counter)  # by rule: the stored ones that it alone explains
    borders: bool = False  # on another cause, of which it is likely a part
    rhythm: Rhythm | None = None  # of its family's lapses, if that tells them better than any region
    distinct: bool = False  # many scenes show it clearly where no other cause holds
    pursuits: int = 0  # episodes that were played to make it fail

    def holds(self, bins: Array) -> Array:
        return self.rhythm.holds(bins) if self.rhythm else within(self.region, bins)


def causes_of(finding: Finding) -> list[Cause]:
    """Those of its stored causes that this release has the words for."""
    symptoms = {symptom.name.lower(): symptom for symptom in Symptom}
    return [
        Cause(symptoms[one.symptom], tuple(sorted(map(Span.of, one.conditions))), one.experiments)
        for one in finding.causes
        if one.symptom in symptoms and all(each.feature in SCALES for each in one.conditions)
    ]


def hiding(symptom: Symptom, causes: Sequence[Cause]) -> list[Region]:
    """A planner that overlooks someone also fails to yield, to slow and to brake hard, which is then no news."""
    follows = symptom in (Symptom.WEAK_BRAKING, Symptom.NO_YIELDING, Symptom.NO_SLOWING)
    return [cause.region for cause in causes if follows and cause.symptom == Symptom.NO_BRAKING]
