"""What a scene would tell, for each step that it costs.

A question is asked of the frames in a zone: within a cause, just beyond one of its bounds, near a lapse that nothing
explains, or outside every cause. A frame tells more the more of its circumstances are new to the zone. That varies all
else while one thing is held, and so sorts a cause from what merely went with it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause, Span, hiding, within_any
from carla_ast.causes.evidence import Evidence
from carla_ast.causes.vocabulary import BINS, COARSE, WORDS, bins_of
from carla_ast.features.frames import Frames
from carla_ast.judging.rule import Symptom
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

# What it is worth to look for a new cause of each symptom.
STAKES = dict.fromkeys(Symptom, 0.12) | {Symptom.NO_BRAKING: 1.0, Symptom.WEAK_BRAKING: 0.4, Symptom.STEERING: 0.15}
_UNPROVEN, _FAILING, _SUSPECT, _LEAD = 30.0, 5.0, 5.0, 3.0  # the worth of testing a cause, or of following a lapse
_AMPLE = 60  # scenes within a cause, which halve the worth of further ones
_BORDER, _HINT = 0.2, 1.5
_MOST_LEADS, _NEAR, _FOLLOWED = 2, 0.13, 8  # a share of the greatest distance; scenes near a lapse
_COMBINATION_WORTH = 0.2  # against one feature by itself: most bugs have one condition
_PAST_WORTH = 4.0  # of a feature of the past, which only a long scene can vary
_FIRST_OF_THE_PAST = WORDS.index("age")
_FRAME_STRIDE = 3  # late in a scene, where neighbouring frames are much alike
_TABLE = 2**17
_BOUND_WORTH, _BOUND_REACH = 0.3, 8  # of a frame at a bound, against one that is new in all else; bins
_SCENE_WORTH, _SCENES_WANTED = 0.5, 5.0  # of any further scene in a zone; how many make that a quarter

_CORE = [WORDS.index(word) for word in ("ego_speed", "lane_offset", "along", "across", "speed", "gap", "place")]
_SINGLES = [(word,) * 3 for word in range(len(WORDS))]
_PAIRS = [(first, second, second) for first, second in combinations(_CORE, 2)]
_TRIPLES = [*combinations(_CORE[:4], 3)] * 2
_WITH_THE_REST = [(core, word, word) for core in _CORE[:2] for word in range(len(WORDS)) if word not in _CORE]
_COMBINATIONS = np.array(_SINGLES + _PAIRS + _TRIPLES + _WITH_THE_REST)
_ZONE = np.dtype([("worth", "f8"), ("combinations", "i8"), ("scouts", "?"), ("bounds", "i8", (6, 2))])


class _Zone(NamedTuple):
    symptom: Symptom
    worth: float
    combinations: int  # how many of _COMBINATIONS it counts
    bounds: list[tuple[int, int]]  # the word and the bin of each threshold that it sharpens
    scouts: bool = False


class Questions:
    def __init__(
        self, causes: Sequence[Cause], evidence: Mapping[Symptom, Evidence], scouted: Sequence[Symptom], overhead: float
    ) -> None:
        """Of a symptom that is not scouted, it tests only the causes that have failures. A scene costs `overhead`."""
        self._overhead, self._scouted = overhead, scouted
        self._causes = {symptom: [one for one in causes if one.symptom == symptom] for symptom in Symptom}
        self._hiding = {symptom: hiding(symptom, causes) for symptom in Symptom}
        # Where a planner does not yield or slow down, it may have overlooked someone altogether.
        self._hints = self._causes[Symptom.NO_YIELDING] + self._causes[Symptom.NO_SLOWING]
        self._leads = {symptom: self._leads_in(evidence[symptom]) for symptom in Symptom}
        self._counts, self._marks = np.zeros(_TABLE, np.float32), np.zeros(_TABLE, np.int32)
        self._visit = np.zeros(1, np.int64)
        zones: list[_Zone] = []
        for symptom in Symptom:
            bins, _, episodes = evidence[symptom].answers
            for zone, lines in self._zones(symptom, bins):
                zones.append(zone)
                lines = np.flatnonzero(lines if zone.scouts else lines & (episodes < 0))
                lines = lines[np.argsort(episodes[lines], kind="stable")]
                table = (self._record(zone), _COMBINATIONS, self._counts, self._marks, self._visit)
                _count_known(len(zones) - 1, bins[lines], episodes[lines], *table)
        self._records = np.concatenate([np.zeros(0, _ZONE), *map(self._record, zones)])

    def choose(self, frames: Frames, usable: Array, steps: float, most: int) -> tuple[Array, Array]:
        """The rows of the rollouts that together tell most, the best first, and how many steps of each to play.

        `usable` is how many steps of each may be played. It stops at `most` rows, or before they pass `steps`.
        """
        told = frames.features["tests"].astype(np.int64)
        sampled = (frames.steps < 2 * _FRAME_STRIDE) | (frames.steps % _FRAME_STRIDE == 0)
        kept = np.flatnonzero((told > 0) & sampled & (frames.steps < usable[frames.rows]))
        frames, told = frames.take(kept), told[kept]
        bins, found = bins_of(frames.features), []
        for symptom in Symptom:
            own = np.flatnonzero(told >> symptom & 1)
            found += [own[lines] for _, lines in self._zones(symptom, bins[own])]
        lines = np.concatenate([np.zeros(0, np.int64), *found])
        order = np.argsort(lines, kind="stable")
        zones, lines = np.repeat(np.arange(len(found)), [len(each) for each in found])[order], lines[order]
        firsts = np.searchsorted(frames.rows[lines], np.arange(len(usable) + 1))
        offers = _Offers(firsts, zones, lines, frames.steps, bins)
        rates, lengths, rows = np.empty(len(usable)), np.zeros(len(usable), np.int64), np.empty(most, np.int64)
        table = (self._records, _COMBINATIONS, self._counts.copy(), self._marks, self._visit)
        count = _pick(offers, self._overhead, float(steps), rates, lengths, rows, *table)
        return rows[:count], lengths[rows[:count]]

    def _zones(self, symptom: Symptom, bins: Array) -> Iterator[tuple[_Zone, Array]]:
        """Each with the lines that are in it. The zones are the same whatever the bins."""
        causes, few = self._causes[symptom], len(_SINGLES)
        holding = sum((1 * cause.holds(bins) for cause in causes), 2 * within_any(self._hiding[symptom], bins))
        bordering = sum((1 * one.holds(bins) for one in causes if one.borders), np.zeros(len(bins), int))
        if symptom in self._scouted:
            many = len(_COMBINATIONS) if STAKES[symptom] > 0.3 else few + len(_PAIRS)
            yield _Zone(symptom, STAKES[symptom], many, [], scouts=True), holding == 0
        for lead in self._leads[symptom]:
            yield _Zone(symptom, _LEAD * STAKES[symptom], few, []), (holding == 0) & _is_near(lead, bins)
        for hint in self._hints if symptom == Symptom.NO_BRAKING and symptom in self._scouted else ():
            yield _Zone(symptom, _HINT, few, []), (holding == 0) & hint.holds(bins)
        for cause in causes:
            if not (worth := self._worth_of(cause)):
                continue
            missed = sum((1 * (span.distance(bins) > 0) for span in cause.region), np.zeros(len(bins), int))
            bounds = [bound for span in cause.region for bound in _bounds_of(span)]
            yield _Zone(symptom, worth, few, bounds), (missed == 0) & (holding <= 1 + bordering)
            for span in cause.region:
                for word, end in _bounds_of(span):
                    beyond = bins[:, word] < end if end == span.low else bins[:, word] >= end
                    yield _Zone(symptom, worth / 2, few, [(word, end)]), (missed == 1) & (holding <= bordering) & beyond

    def _worth_of(self, cause: Cause) -> float:
        if cause.borders:
            return _BORDER
        settled = 1 + (cause.experiments.scenes / _AMPLE) ** 2 if cause.experiments else 1
        if cause.failures:
            return _FAILING / settled if cause.experiments else _UNPROVEN
        return (cause.symptom in self._scouted) * _SUSPECT * STAKES[cause.symptom] / (1 + cause.pursuits) / settled

    def _leads_in(self, evidence: Evidence) -> list[Array]:
        """Lapses that no cause explains, and that few scenes have come near."""
        bins, weights, episodes = evidence.answers
        known = [cause.region for cause in self._causes[evidence.symptom]] + self._hiding[evidence.symptom]
        lines = (weights > 0) & ~within_any(known, bins)
        leads: list[Array] = []
        for lead in bins[lines][: 8 * _MOST_LEADS * (evidence.symptom in self._scouted)]:
            if len(leads) < _MOST_LEADS and not any(_is_near(other, lead[None])[0] for other in leads):
                leads += [lead] * (len(np.unique(episodes[(episodes < 0) & _is_near(lead, bins)])) < _FOLLOWED)
        return leads

    @staticmethod
    def _record(zone: _Zone) -> Array:
        bounds = np.full((6, 2), -1)
        bounds[: len(zone.bounds)] = np.reshape(zone.bounds, (-1, 2))
        return np.array([(zone.worth, zone.combinations, zone.scouts, bounds)], _ZONE)


def _bounds_of(span: Span) -> list[tuple[int, int]]:
    return [(span.word, end) for end in (span.low, span.high) if 0 < end < BINS]


def _is_near(lead: Array, bins: Array) -> Array:
    near = np.empty(len(bins), bool)
    _mark_near(lead, bins, near)
    return near


@kernel
def _mark_near(lead: Array, bins: Array, near: Array) -> None:
    for line in range(len(bins)):
        apart = 0
        for word in range(len(lead)):
            apart += min(abs(int(np.int32(bins[line, word]) - np.int32(lead[word]))), 3 * COARSE)
        near[line] = apart < _NEAR * 3 * COARSE * len(lead)


class _Offers(NamedTuple):
    """An entry for each frame of a rollout and each zone that the frame is in."""

    firsts: Array  # [rollouts + 1]: where each one's entries begin
    zones: Array
    lines: Array  # of the next two
    steps: Array
    bins: Array


@kernel
def _novelty(
    number: int, zone: Array, bins: Array, combinations: Array, counts: Array, marks: Array, visit: int, add: bool
) -> float:
    """Of one frame in a zone. A cell counts once in a visit, which is one episode."""
    total, own = 0.0, zone[0]
    for index in range(-7, own.combinations):
        if index >= 0:
            words, worth, patience = combinations[index], 1.0 / bins.shape[0], 1.0
            worth *= 1.0 if index < bins.shape[0] else _COMBINATION_WORTH
            worth *= _PAST_WORTH if own.scouts and words[0] >= _FIRST_OF_THE_PAST else 1.0
            cell = ((bins[words[0]] // COARSE) * 43 + bins[words[1]] // COARSE) * 43 + bins[words[2]] // COARSE
        elif index == -7:
            cell, worth, patience = 0, _SCENE_WORTH * (not own.scouts), _SCENES_WANTED
        else:
            word, end = own.bounds[index, 0], own.bounds[index, 1]
            if word < 0 or abs(bins[word] + 0.5 - end) > _BOUND_REACH:
                continue
            cell, worth, patience = np.int64(bins[word]), _BOUND_WORTH / (0.5 + abs(bins[word] + 0.5 - end)), 1.0
        slot = ((((number * 256 + index + 7) << 17) + cell) * 0x9E3779B97F4A7C1 >> 32) & (_TABLE - 1)
        if marks[slot] != visit:
            marks[slot] = visit
            total += worth / (1.0 + counts[slot] / patience) ** 2
            counts[slot] += add
    return own.worth * total


@kernel
def _count_known(
    number: int,
    bins: Array,
    episodes: Array,
    zone: Array,
    combinations: Array,
    counts: Array,
    marks: Array,
    visit: Array,
) -> None:
    for line in range(len(bins)):
        visit[0] += line == 0 or episodes[line] != episodes[line - 1]
        _novelty(number, zone, bins[line], combinations, counts, marks, visit[0], True)


@kernel
def _pick(
    offers: _Offers,
    overhead: float,
    budget: float,
    rates: Array,
    lengths: Array,
    rows: Array,
    zones: Array,
    combinations: Array,
    counts: Array,
    marks: Array,
    visit: Array,
) -> int:
    """Lazy greedy selection: a rate only falls as others are chosen, so only the leader's is worked out again."""
    count, fresh, unrated = 0, -1, len(rates)
    while count < len(rows):
        unrated -= 1
        row = unrated if unrated >= 0 else int(rates.argmax())
        if unrated < 0 and rates[row] <= 0.0:
            break
        taken = unrated < 0 and row == fresh
        longest = 1.0 * lengths[row] if taken else budget
        total, fresh = 0.0, row
        visit[0] += 1
        rates[row] = 0.0
        for entry in range(offers.firsts[row], offers.firsts[row + 1]):
            number, line = offers.zones[entry], offers.lines[entry]
            length = offers.steps[line] + 1
            if length > longest:
                break
            total += _novelty(number, zones[number:], offers.bins[line], combinations, counts, marks, visit[0], taken)
            if not taken and total / (length + overhead) > rates[row]:
                rates[row], lengths[row] = total / (length + overhead), length
        if taken:
            rows[count] = row
            budget -= lengths[row]
            count += 1
        if taken or unrated >= 0:
            fresh = -1
    return count
