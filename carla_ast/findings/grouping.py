"""Stored failures sorted into a few groups, one for each established cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import speed
from carla_ast.causes.attribution import SHARED, UNEXPLAINED, DecisiveFrames, Family, attribute, shares_of
from carla_ast.causes.decisive import Decisive, decisive_in
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.findings.naturalness import RATINGS, rate, strangeness
from carla_ast.findings.sentences import TOO_FAST, with_cause, without_cause
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.rulebook import Results, Rulebook
from carla_ast.results.summary import Contrast, EstablishedCause, Finding
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array
from carla_ast.support.units import KMH
from carla_ast.surrogate.counterfactuals import Counterfactuals

_CLEAR_MARGIN = 0.5  # an example should not be a close call
_FIGURES_WORTH = 3.0
_TYPICAL = 0.8  # the share of an example's decisive frames in which its cause holds
_SHARED_DOUBT = 0.3  # just less than that from one surrogate of three
_SAME_CAUSE, _NEARLY_ALL = 0.4, 0.5  # of a violation's decisive frames; and of a rule's violations


class Pair(NamedTuple):
    rule: str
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

    def holds_in(self, results: Results) -> Array:
        """bool [episodes]: whether each breaks the rule, and for this cause."""
        return results.breaks(self.rule) & self._is_typical(decisive_in(results, self.rule), results.episodes.size)

    def own_among(self, failures: Sequence[Entry], decisive: DecisiveFrames) -> list[Entry]:
        if not failures:
            return []
        return list(compress(failures, self._is_typical(decisive.of(self.rule, failures), len(failures))))

    def finding(self, number: int, pairs: Sequence[Pair]) -> Finding:
        episodes = [entry.episode for entry in self.members]
        pair = next(
            (one for one in pairs if self.family and one.rule == self.rule and one.example.episode in episodes), None
        )
        ratings = np.sort(rate(self.world, Episodes.join([entry.record for entry in self.members])))
        return Finding(
            number=number,
            rule=self.rule,
            sentence=self.sentence,
            kinds=len({entry.violation_of(self.rule).cell for entry in self.members + self.shared}),
            episodes=episodes,
            example=(pair.example if pair else self.examples()[0]).episode,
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
        return frames.share(frames.matches(self.family), ~frames.early, count) >= _TYPICAL


def group_failures(
    rulebook: Rulebook,
    entries: Sequence[Entry],
    families: Sequence[Family],
    decisive: DecisiveFrames,
    fixes: Counterfactuals,
) -> list[FailureGroup]:
    """The most harmful first. Violations that have the cause of some collisions go with those."""
    world, groups = rulebook.world, list[FailureGroup]()
    for name, rule in rulebook.rules.items():
        if not (failures := [entry for entry in entries if entry.breaks(name)]):
            continue
        if not rule.symptoms:
            groups.append(
                FailureGroup(world, name, rule.sentence(world, [one.violation_of(name) for one in failures]), failures)
            )
        elif not _join_collisions(name, failures, decisive.of(name, failures), groups):
            own = [family for family in families if family[0].symptom in rule.symptoms]
            groups += _by_cause(rulebook, name, failures, own, decisive, fixes)
    return groups


def _by_cause(
    rulebook: Rulebook,
    rule: str,
    failures: list[Entry],
    families: Sequence[Family],
    decisive: DecisiveFrames,
    fixes: Counterfactuals,
) -> list[FailureGroup]:
    def chosen(lines: Array) -> list[Entry]:
        return [failures[row] for row in np.flatnonzero(lines)]

    world, found = rulebook.world, attribute(decisive.of(rule, failures), len(failures), families)
    owners, groups = np.where(found.owners == UNEXPLAINED, found.nearest, found.owners), []
    causes, taken = [cause for family in found.families for cause in family], np.zeros(len(failures), bool)
    panel = fixes.panel(causes) if rule == COLLISION and len(found.families) > 1 else []
    for index, family in enumerate(found.families):
        own = owners == index
        if panel:  # its own are those that a fix would most surely remove, even if another cause holds in them too
            rows = np.flatnonzero(own | (owners == SHARED) & (found.shares[:, index] >= _TYPICAL) & ~taken)
            doubts = fixes.remain([failures[row] for row in rows], family, panel) + _SHARED_DOUBT * ~own[rows]
            doubts[found.shares[rows, index] == 0] = np.inf
            own = np.isin(np.arange(len(failures)), rows[doubts == doubts.min()])
        members, shared, taken = chosen(own), chosen((found.parts[:, index] | (owners == index)) & ~own), taken | own
        typical = {
            entry.episode for entry in chosen(found.shares[:, index] - found.shares.sum(axis=1) / 2 >= _TYPICAL / 2)
        }
        sentence = with_cause(rulebook, rule, family, members, decisive.of(rule, members))
        groups.append(FailureGroup(world, rule, sentence, members, family, typical, shared))
    groups.sort(key=lambda group: (-round(group.worst_impact_speed / KMH), -len(group.members)))
    too_fast = np.array([rule == COLLISION and _was_speeding(entry) for entry in failures])
    if rest := chosen((owners == UNEXPLAINED) & too_fast):
        groups.append(FailureGroup(world, rule, TOO_FAST, rest))
    if rest := chosen((owners == UNEXPLAINED) & ~too_fast):
        groups.append(FailureGroup(world, rule, without_cause(rulebook, rule, rest, decisive.of(rule, rest)), rest))
    return groups


def _join_collisions(rule: str, failures: list[Entry], frames: Decisive, groups: Sequence[FailureGroup]) -> bool:
    """If nearly all the violations have the cause of a group of collisions, list them there."""
    causing = [group for group in groups if group.rule == COLLISION and group.family]
    if not causing:
        return False
    shares = shares_of(frames, len(failures), [frames.matches(group.family) for group in causing])
    if np.mean(shares.sum(axis=1) >= _SAME_CAUSE) < _NEARLY_ALL:
        return False
    for entry, index in zip(failures, (shares + 1e-6 * shares.sum(axis=0)).argmax(axis=1), strict=True):
        causing[index].also_breaks.setdefault(rule, []).append(entry)
    return True


def _was_speeding(entry: Entry) -> bool:
    """Whether the careful driver took over at a lower speed than the ego's."""
    onset = np.searchsorted(entry.record.times[0], entry.judgement["onset_time"])
    return speed(entry.record.frames(0)[onset, EGO]) > entry.judgement["careful_speed"] + STOPPED
