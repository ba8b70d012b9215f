"""Stored failures sorted into a few groups, one cause at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.findings.causes import find_cause
from carla_ast.findings.conditions import Cause, holds
from carla_ast.findings.naturalness import rate, strangeness
from carla_ast.findings.reactions import DueFrames, Reactions, due_frames
from carla_ast.findings.sentences import describe
from carla_ast.judging.judge import Verdict
from carla_ast.scenario.world import World
from carla_ast.search.repository import Entry
from carla_ast.summary import Finding

_MOST_CAUSES = 4
_LEAST_SHARE = 0.03  # of the failures, for a later cause to be more than noise
_CLEAR_MARGIN = 0.5  # m: an example should not be a close call for the careful driver


@dataclass(frozen=True)
class Group:
    world: World
    cause: Cause
    sentence: str
    members: list[Entry]

    def example(self) -> Entry:
        return self.members[int(self.oddness(self.members).argmin())]

    def oddness(self, entries: Sequence[Entry]) -> np.ndarray:
        """Low for a failure that is simple, natural and clear."""
        margins = np.array([entry.judgement["margin"] for entry in entries])
        records = Episodes.join([entry.record for entry in entries])
        return strangeness(self.world, records) + np.maximum(_CLEAR_MARGIN - margins, 0.0)

    def explains(self, records: Episodes) -> np.ndarray:
        """bool [records]: whether the cause holds in most of the frames that the planner missed."""
        return _explained(self.cause, _missed_frames(self.world, records), records.size) | (not self.cause)

    def finding(self, number: int) -> Finding:
        example = self.example()
        return Finding(
            number=number,
            sentence=self.sentence,
            kinds=len({entry.kind for entry in self.members}),
            episodes=[entry.episode for entry in self.members],
            example=example.episode,
            worst_impact_speed=max(entry.judgement["impact_speed"] for entry in self.members),
            naturalness=rate(self.world, example.record),
        )


def group_failures(world: World, entries: Sequence[Entry], reactions: Reactions) -> list[Group]:
    """The group with the most failures first."""
    failures = [entry for entry in entries if entry.verdict == Verdict.AVOIDABLE]
    if not failures:
        return []
    missed = _missed_frames(world, Episodes.join([entry.record for entry in failures]))
    swerved = ~np.isnan([entry.judgement["swerve"] for entry in failures])
    waiting, missed = ~swerved, missed.take(~swerved[missed.rows])
    groups: list[Group] = []
    lapses, heeded = reactions.lapses.circumstances, reactions.heeded.circumstances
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
            groups.append(Group(world, cause, sentence, explained))
        waiting &= ~members
        missed, lapses = missed.take(waiting[missed.rows]), lapses[~holds(cause, lapses)]
    if swerved.any():
        steered = [failures[row] for row in np.flatnonzero(swerved)]
        groups.append(Group(world, (), "Steered into someone or something beside its path.", steered))
    groups.sort(key=lambda group: -len(group.members))
    if waiting.any():
        sentence = "Did not stop in time" + (
            ", in other circumstances." if groups else ", though a careful driver would."
        )
        groups.append(Group(world, (), sentence, [failures[row] for row in np.flatnonzero(waiting)]))
    return groups


def _is_fringe(cause: Cause, earlier: Cause) -> bool:
    """Whether it only repeats an earlier cause with other thresholds, as when the true one lies between those tried."""
    return bool(earlier) and {each.sort for each in earlier} <= {each.sort for each in cause}


def _missed_frames(world: World, records: Episodes) -> DueFrames:
    due = due_frames(world, records)
    return due.take(~due.heeded & (due.actors == records.struck[due.rows]))


def _explained(cause: Cause, missed: DueFrames, count: int) -> np.ndarray:
    matching = np.bincount(missed.rows, holds(cause, missed.circumstances), count)
    return (matching > 0) & (2 * matching >= np.bincount(missed.rows, minlength=count))
