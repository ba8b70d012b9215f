"""Stored failures sorted into a few groups, one for each established cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from carla_ast.actors.geometry import speed
from carla_ast.causes.attribution import (
    SHARED,
    UNEXPLAINED,
    Attribution,
    DecisiveFrames,
    Family,
    attribute,
    attribute_among,
    shares_of,
)
from carla_ast.entries import COLLISION, Entry
from carla_ast.findings.group import TYPICAL, FailureGroup, Pair
from carla_ast.findings.sentences import TOO_FAST, with_cause, without_cause
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.rulebook import Rulebook
from carla_ast.state import EGO, Array
from carla_ast.support.units import KMH
from carla_ast.surrogate.counterfactuals import Counterfactuals
from carla_ast.surrogate.model import Surrogate

# The doubt that a failure is a cause's own is the share of the panel against which it outlasts the fix. These are added
# if another cause holds in it too, and if it may need the others.
_SHARED_DOUBT, _HELP_DOUBT, _SLIGHT_DOUBT = 0.3, 0.3, 0.1
_CREDIBLE, _SURE = 0.25, 0.6  # of the panel, in which one surrogate alone may be a poor fit
_SAME_CAUSE, _MOST = 0.4, 0.5  # of a violation's decisive frames; and of a rule's violations
_SEVERAL = 3


@dataclass
class Grouping:
    rulebook: Rulebook
    decisive: DecisiveFrames
    fixes: Counterfactuals
    pairs: Sequence[Pair]
    thorough: bool  # it takes longer to tell which failures a fix would remove

    def groups(self, entries: Sequence[Entry], families: Sequence[Family]) -> list[FailureGroup]:
        """The most harmful first."""
        world, groups = self.rulebook.world, list[FailureGroup]()
        for name, rule in self.rulebook.rules.items():
            if not (failures := [entry for entry in entries if entry.breaks(name)]):
                continue
            if rule.symptoms:
                causing = [group for group in groups if group.rule == COLLISION and group.family]
                own = [one for one in families if one[0].symptom in rule.symptoms]
                groups += self._beside(causing, name, failures, own) if causing else self._by_cause(name, failures, own)
            else:
                sentence = rule.sentence(world, [one.violation_of(name) for one in failures])
                groups.append(FailureGroup(world, name, sentence, failures))
        return groups

    def _beside(
        self, causing: Sequence[FailureGroup], rule: str, failures: list[Entry], families: Sequence[Family]
    ) -> list[FailureGroup]:
        """Violations that have the cause of some collisions are listed with those, and the rest are grouped."""
        frames, taken = self.decisive.of(rule, failures), [group.family for group in causing]
        shares = shares_of(frames, len(failures), [frames.matches(family) for family in taken])
        joins = shares.sum(axis=1) >= _SAME_CAUSE
        rest = list(compress(failures, ~joins))
        groups = self._by_cause(rule, rest, [one for one in families if one not in taken]) if rest else []
        if joins.mean() >= _MOST:  # then a few more, with no clear cause, are no news
            groups = [group for group in groups if group.family and len(group.members) >= _SEVERAL]
        apart = {entry.episode for group in groups for entry in group.members + group.shared}
        for entry, index in zip(failures, (shares + 1e-6 * shares.sum(axis=0)).argmax(axis=1), strict=True):
            if entry.episode not in apart:
                causing[index].also_breaks.setdefault(rule, []).append(entry)
        return groups

    def _by_cause(self, rule: str, failures: list[Entry], families: Sequence[Family]) -> list[FailureGroup]:
        world, frames = self.rulebook.world, self.decisive.of(rule, failures)
        found, panel = attribute(frames, len(failures), families), []
        # A cause that is plain from the experiments may hold only where a broader one does, and still be a bug.
        hidden = [
            one for one in families if one[0].distinct and one not in found.families and frames.matches(one).any()
        ]
        if rule == COLLISION and found.families and len(found.families + hidden) > 1:
            every = attribute_among(frames, len(failures), found.families + hidden)
            panel = self.fixes.panel([cause for family in every.families for cause in family], self.thorough)
            votes = [self._votes_for(one, failures, every, panel) for one in every.families]
            needed = [_SURE if one in hidden else _CREDIBLE for one in every.families]
            enough = list(compress(every.families, np.greater(votes, needed)))
            found = attribute_among(frames, len(failures), enough) if enough else found
        found = found._replace(owners=np.where(found.owners == UNEXPLAINED, found.nearest, found.owners))
        groups = self._explained(rule, failures, found, panel if len(found.families) > 1 else [])
        groups.sort(key=lambda group: (-round(group.worst_impact_speed / KMH), -len(group.members)))
        too_fast = np.array([rule == COLLISION and _was_speeding(entry) for entry in failures])
        if rest := list(compress(failures, (found.owners == UNEXPLAINED) & too_fast)):
            groups.append(FailureGroup(world, rule, TOO_FAST, rest))
        if rest := list(compress(failures, (found.owners == UNEXPLAINED) & ~too_fast)):
            sentence = without_cause(self.rulebook, rule, rest, self.decisive.of(rule, rest))
            groups.append(FailureGroup(world, rule, sentence, rest))
        return groups

    def _votes_for(
        self, family: Family, failures: list[Entry], found: Attribution, panel: Sequence[Surrogate]
    ) -> float:
        """The largest share of the panel that expects one of its collisions with every other cause fixed."""
        index = found.families.index(family)
        rows = found.parts[:, index] & _is_typical(found.shares[:, index])
        others = found.causes_beside(family)
        return float(self.fixes.remain(list(compress(failures, rows)), others, panel).max()) if rows.any() else 0.0

    def _explained(
        self, rule: str, failures: list[Entry], found: Attribution, panel: Sequence[Surrogate]
    ) -> list[FailureGroup]:
        groups = []
        numbers, taken = np.array([entry.episode for entry in failures]), np.zeros(len(failures), bool)
        for index, family in sorted(enumerate(found.families), key=lambda each: np.sum(found.owners == each[0])):
            shares, own = found.shares[:, index], found.owners == index
            # A failure in which another cause holds too may still be down to this one.
            open_to_it = found.parts[:, index] & _is_typical(shares) & (found.owners == SHARED) & ~taken
            if not len(rows := np.flatnonzero(own & (shares > 0) | open_to_it)):
                continue
            pairs = (one for one in self.pairs if one.rule == rule and one.cause in family)
            pair = next((one for one in pairs if one.example.episode in numbers[rows]), None)
            if panel:  # its own are those that a fix would most surely remove
                chosen = [failures[row] for row in rows]
                others = found.causes_beside(family)
                doubts = self.fixes.remain(chosen, family, panel) + _SHARED_DOUBT * ~own[rows]
                doubts += _HELP_DOUBT * (1 - self.fixes.remain(chosen, others, panel))
                own = np.isin(numbers, numbers[rows[doubts <= doubts.min() + _SLIGHT_DOUBT]])
            own |= numbers == (pair.example.episode if pair else -1)
            taken |= own
            members = list(compress(failures, own))
            shared = list(compress(failures, (found.parts[:, index] | (found.owners == index)) & ~own))
            typical = set(numbers[2 * shares - found.shares.sum(axis=1) >= TYPICAL].tolist())
            every = members + shared
            sentence = with_cause(self.rulebook, rule, family, members, every, self.decisive.of(rule, every))
            groups.append(FailureGroup(self.rulebook.world, rule, sentence, members, family, typical, shared, pair))
        return groups


def _is_typical(shares: Array) -> Array:
    return shares >= TYPICAL * shares.max()


def _was_speeding(entry: Entry) -> bool:
    """Whether the careful driver took over at a lower speed than the ego's."""
    onset = np.searchsorted(entry.record.times[0], entry.judgement["onset_time"])
    return speed(entry.record.frames(0)[onset, EGO]) > entry.judgement["careful_speed"] + STOPPED
