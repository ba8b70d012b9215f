"""Stored failures sorted into a few groups, one cause at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carla_ast.actors.geometry import speed
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.findings.causes import find_cause
from carla_ast.findings.conditions import Cause, holds
from carla_ast.findings.naturalness import rate, strangeness
from carla_ast.findings.reactions import DueFrames, Reactions, due_frames
from carla_ast.findings.sentences import describe
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.rulebook import Rulebook
from carla_ast.results.summary import Finding
from carla_ast.scenario.world import World
from carla_ast.state import EGO
from carla_ast.support.units import KMH

_MOST_CAUSES = 4
_LEAST_SHARE = 0.03  # of the failures, for a later cause to be more than noise
_CLEAR_MARGIN = 0.5  # an example should not be a close call
_FIGURES_WORTH = 3.0


@dataclass(frozen=True)
class FailureGroup:
    world: World
    rule: str
    cause: Cause
    sentence: str
    members: list[Entry]

    @property
    def worst_impact_speed(self) -> float:
        """0 for a rule that is broken without a contact."""
        struck = [one for one in self.members if 0 < one.violation_of(self.rule).actor == one.record.struck[0]]
        return max((entry.judgement["impact_speed"] for entry in struck), default=0.0)

    def example(self) -> Entry:
        return self.members[int(self.oddness(self.members).argmin())]

    def oddness(self, entries: Sequence[Entry]) -> np.ndarray:
        """Low for a failure that is simple, natural and clear."""
        margins = np.array([entry.violation_of(self.rule).margin for entry in entries])
        records = Episodes.join([entry.record for entry in entries])
        oddness = strangeness(self.world, records) + np.maximum(_CLEAR_MARGIN - margins, 0.0)
        if self.rule == COLLISION:
            return oddness
        # Another rule's figure, such as a speed, shows the finding better the larger it is.
        values, worst = (
            np.array([one.violation_of(self.rule).value for one in each]) for each in (entries, self.members)
        )
        return oddness - _FIGURES_WORTH * values / max(np.abs(worst).max(), 1e-9)

    def explains(self, records: Episodes) -> np.ndarray:
        """bool [records]: whether the cause holds in most of the frames that the planner missed."""
        return _explained(self.cause, _missed_frames(self.world, records), records.size) | (not self.cause)

    def finding(self, number: int) -> Finding:
        example = self.example()
        return Finding(
            number=number,
            rule=self.rule,
            sentence=self.sentence,
            kinds=len({entry.violation_of(self.rule).cell for entry in self.members}),
            episodes=[entry.episode for entry in self.members],
            example=example.episode,
            worst_impact_speed=self.worst_impact_speed,
            naturalness=rate(self.world, example.record),
        )


def group_failures(rulebook: Rulebook, entries: Sequence[Entry], reactions: Reactions) -> list[FailureGroup]:
    """The most harmful first. Collisions are sorted by cause, and any other rule makes one group."""
    world, groups = rulebook.world, []
    for name, rule in rulebook.rules.items():
        if failures := [entry for entry in entries if entry.breaks(name)]:
            whole = FailureGroup(
                world, name, (), rule.sentence(world, [one.violation_of(name) for one in failures]), failures
            )
            groups += _by_cause(whole, reactions) if name == COLLISION else [whole]
    return groups


def _by_cause(collisions: FailureGroup, reactions: Reactions) -> list[FailureGroup]:
    world, failures = collisions.world, collisions.members
    missed = _missed_frames(world, Episodes.join([entry.record for entry in failures]))
    swerved = ~np.isnan([entry.judgement["swerve"] for entry in failures])
    waiting, missed = ~swerved, missed.take(~swerved[missed.rows])
    groups: list[FailureGroup] = []
    lapses, heeded = reactions.lapses.values(), reactions.heeded.values()
    while len(groups) < _MOST_CAUSES and len(missed.rows):
        cause = find_cause(missed.circumstances, 1 / np.bincount(missed.rows)[missed.rows], lapses, heeded)
        members = _explained(cause, missed, len(failures))
        if not members.any() or (groups and members.mean() < _LEAST_SHARE):
            break
        explained = [failures[row] for row in np.flatnonzero(members)]
        if earlier := next((group for group in groups if _is_fringe(cause, group.cause)), None):
            earlier.members.extend(explained)
        else:
            sentence = describe(world, cause, missed.take(members[missed.rows] & holds(cause, missed.circumstances)))
            groups.append(FailureGroup(world, COLLISION, cause, sentence, explained))
        waiting &= ~members
        missed, lapses = missed.take(waiting[missed.rows]), lapses[~holds(cause, lapses)]
    if (too_fast := waiting & [_was_speeding(entry) for entry in failures]).any():
        sentence = "Could not stop in time from over the speed limit, though a careful driver would from the limit."
        groups.append(FailureGroup(world, COLLISION, (), sentence, [failures[row] for row in np.flatnonzero(too_fast)]))
        waiting &= ~too_fast
    if swerved.any():
        steered = [failures[row] for row in np.flatnonzero(swerved)]
        groups.append(FailureGroup(world, COLLISION, (), "Steered into someone or something beside its path.", steered))
    groups.sort(key=lambda group: (-round(group.worst_impact_speed / KMH), -len(group.members)))
    if waiting.any():
        sentence = "Did not stop in time, in other circumstances." if groups else collisions.sentence
        groups.append(FailureGroup(world, COLLISION, (), sentence, [failures[row] for row in np.flatnonzero(waiting)]))
    return groups


def _was_speeding(entry: Entry) -> bool:
    """Whether the careful driver took over at a lower speed than the ego's."""
    onset = np.searchsorted(entry.record.times[0], entry.judgement["onset_time"])
    return speed(entry.record.frames(0)[onset, EGO]) > entry.judgement["careful_speed"] + STOPPED


def _is_fringe(cause: Cause, earlier: Cause) -> bool:
    """Whether it only repeats an earlier cause with other thresholds, as when the true one lies between those tried."""
    return bool(earlier) and {each.sort for each in earlier} <= {each.sort for each in cause}


def _missed_frames(world: World, records: Episodes) -> DueFrames:
    due = due_frames(world, records)
    return due.take(~due.heeded & (due.actors == records.struck[due.rows]))


def _explained(cause: Cause, missed: DueFrames, count: int) -> np.ndarray:
    matching = np.bincount(missed.rows, holds(cause, missed.circumstances), count)
    return (matching > 0) & (2 * matching >= np.bincount(missed.rows, minlength=count))
