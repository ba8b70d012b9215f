"""The stored failures that make one finding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from carla_ast.causes.attribution import DecisiveFrames, Family
from carla_ast.causes.cause import Cause
from carla_ast.causes.decisive import Decisive, decisive_in
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.findings.naturalness import RATINGS, rate, strangeness
from carla_ast.judging.rulebook import Results
from carla_ast.results.summary import Contrast, EstablishedCause, Finding
from carla_ast.scenario.world import World
from carla_ast.state import Array

_CLEAR_MARGIN = 0.5  # an example should not be a close call
_FIGURES_WORTH = 3.0
TYPICAL = 0.8  # the share of an example's decisive frames in which its cause holds


class Pair(NamedTuple):
    rule: str
    cause: Cause
    example: Entry
    contrast: Entry
    difference: str


@dataclass
class FailureGroup:
    world: World
    rule: str
    sentence: str
    members: list[Entry]
    family: Family = field(default_factory=list)  # empty if no cause is established
    typical: set[int] = field(default_factory=set)  # the members that show the cause well
    shared: list[Entry] = field(default_factory=list)
    pair: Pair | None = None
    also_breaks: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def worst_impact_speed(self) -> float:
        """0 for a rule that is broken without a contact."""
        struck = [
            one for one in self.members + self.shared if 0 < one.violation_of(self.rule).actor == one.record.struck[0]
        ]
        return max((entry.judgement["impact_speed"] for entry in struck), default=0.0)

    def examples(self) -> list[Entry]:
        """The simplest, most natural and clearest first."""
        entries = [entry for entry in self.members if entry.episode in self.typical] or self.members
        margins, values = np.transpose(
            [(one.margin, one.value) for one in (each.violation_of(self.rule) for each in entries)]
        )
        oddness = strangeness(self.world, Episodes.join([entry.record for entry in entries]))
        oddness += np.maximum(_CLEAR_MARGIN - margins, 0.0)
        if self.rule != COLLISION:  # its figure, such as a speed, shows the finding better the larger it is
            oddness -= _FIGURES_WORTH * values / max(np.abs(values).max(), 1e-9)
        return [entries[row] for row in np.argsort(oddness, kind="stable")]

    def example(self) -> Entry:
        return self.pair.example if self.pair else self.examples()[0]

    def holds_in(self, results: Results) -> Array:
        """bool [episodes]: whether each breaks the rule, and for this cause."""
        return results.breaks(self.rule) & self._is_typical(decisive_in(results, self.rule), results.episodes.size)

    def own_among(self, failures: Sequence[Entry], decisive: DecisiveFrames) -> list[Entry]:
        if not failures:
            return []
        return list(compress(failures, self._is_typical(decisive.of(self.rule, failures), len(failures))))

    def finding(self, number: int) -> Finding:
        episodes, pair = [entry.episode for entry in self.members], self.pair
        ratings = np.sort(rate(self.world, Episodes.join([entry.record for entry in self.members])))
        return Finding(
            number=number,
            rule=self.rule,
            sentence=self.sentence,
            kinds=len({entry.violation_of(self.rule).cell for entry in self.members + self.shared}),
            episodes=episodes,
            example=self.example().episode,
            worst_impact_speed=self.worst_impact_speed,
            naturalness=RATINGS[ratings[(len(ratings) - 1) // 2]],
            ordinary_share=np.mean(ratings == 0),
            causes=[
                EstablishedCause(
                    symptom=cause.symptom.name.lower(),
                    conditions=[span.condition for span in cause.region],
                    experiments=cause.experiments,
                )
                for cause in self.family
            ],
            contrast=pair and Contrast(episode=pair.contrast.episode, difference=pair.difference),
            shared=[entry.episode for entry in self.shared],
            also_breaks={rule: [entry.episode for entry in each] for rule, each in self.also_breaks.items()},
        )

    def _is_typical(self, frames: Decisive, count: int) -> Array:
        if not self.family:
            return np.ones(count, bool)
        return frames.share(frames.matches(self.family), ~frames.early, count) >= TYPICAL
