"""Which cause each failure is due to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause, distance
from carla_ast.causes.decisive import Decisive, decisive_frames
from carla_ast.causes.vocabulary import COARSE
from carla_ast.entries import Entry
from carla_ast.episodes import Episodes
from carla_ast.features.frames import describe
from carla_ast.features.table import FEATURES, as_matrix
from carla_ast.judging.rulebook import Rulebook
from carla_ast.state import Array

Family = list[Cause]  # a cause, and those that border on it
UNEXPLAINED, SHARED = -1, -2
_EXPLAINS, _HAS_A_PART, _ALONE = 0.6, 0.25, 0.45  # shares of the decisive frames; the last is the lead over the next


class Attribution(NamedTuple):
    families: list[Family]
    owners: Array  # [failures]: an index among them, UNEXPLAINED or SHARED
    shares: Array  # [failures, families]
    nearest: Array  # [failures]: the family that holds, or nearly, in some decisive frame; else UNEXPLAINED

    @property
    def parts(self) -> Array:
        """bool [failures, families]."""
        return self.shares >= _HAS_A_PART

    def causes_beside(self, family: Family) -> list[Cause]:
        return [cause for other in self.families if other is not family for cause in other]


class DecisiveFrames:
    """Of stored failures, each worked out once."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self._known: dict[str, dict[int, tuple[Array, ...]]] = {name: {} for name in rulebook.rules}

    def of(self, rule: str, failures: Sequence[Entry]) -> Decisive:
        """Of one failure or more."""
        known = self._known[rule]
        if new := [entry for entry in failures if entry.episode not in known]:
            rows, features, *rest = self._work_out(rule, new)
            ends = np.searchsorted(rows, np.arange(1, len(new)))
            parts = zip(*(np.split(array, ends) for array in (as_matrix(features), *rest)), strict=True)
            known |= zip((entry.episode for entry in new), parts, strict=True)
        each = [known[entry.episode] for entry in failures]
        matrix, *rest = map(np.concatenate, zip(*each, strict=True))
        rows = np.repeat(np.arange(len(each)), [len(part[0]) for part in each])
        return Decisive(rows, matrix.view(FEATURES).ravel(), *rest)

    def keep_only(self, episodes: set[int]) -> None:
        for rule, known in self._known.items():
            self._known[rule] = {episode: known[episode] for episode in known.keys() & episodes}

    def _work_out(self, rule: str, failures: Sequence[Entry]) -> Decisive:
        world, violations = self._rulebook.world, [entry.violation_of(rule) for entry in failures]
        actors, onsets, ends = map(np.array, zip(*((one.actor, one.onset, one.end) for one in violations), strict=True))
        frames = describe(world, Episodes.join([entry.record for entry in failures]), actors)
        swerved = ~np.isnan([entry.judgement["swerve"] for entry in failures])
        return decisive_frames(world, self._rulebook.rules[rule], frames, onsets, ends, swerved)


def attribute(frames: Decisive, failures: int, families: Sequence[Family]) -> Attribution:
    """A cause that never makes a failure by itself is left out, and takes no part of any."""
    matches = [(family, frames.matches(family)) for family in families]
    matches = [each for each in matches if frames.share(each[1], ~frames.early, failures).max() >= _EXPLAINS]
    while matches:
        shares = shares_of(frames, failures, [lines for _, lines in matches])
        idle = np.flatnonzero(leads(shares).max(axis=0) < _ALONE)
        if not len(idle):
            return _by_shares(frames, failures, [family for family, _ in matches], shares)
        del matches[idle[shares[:, idle].sum(axis=0).argmin()]]
    nobody = np.full(failures, UNEXPLAINED)
    return Attribution([], nobody, np.zeros((failures, 0)), nobody)


def attribute_among(frames: Decisive, failures: int, families: list[Family]) -> Attribution:
    """With none of them left out."""
    shares = shares_of(frames, failures, [frames.matches(family) for family in families])
    return _by_shares(frames, failures, families, shares)


def _by_shares(frames: Decisive, failures: int, families: list[Family], shares: Array) -> Attribution:
    parts = (shares >= _HAS_A_PART).sum(axis=1)
    alone = (parts == 1) | (leads(shares).max(axis=1) >= _ALONE)
    owners = np.select([parts == 0, alone], [UNEXPLAINED, shares.argmax(axis=1)], SHARED)
    return Attribution(families, owners, shares, _nearest(frames, failures, families))


def shares_of(frames: Decisive, failures: int, matches: Sequence[Array]) -> Array:
    """[failures, causes], given the frames that each cause explains."""
    counted = np.logical_or.reduce([~frames.early, *matches])
    return np.column_stack([frames.share(lines, counted, failures) for lines in matches])


def leads(shares: Array) -> Array:
    """Each share, less the largest of the others."""
    top = np.sort(np.pad(shares, [(0, 0), (0, 1)]), axis=1)[:, -2:]
    return shares - np.where(shares == top[:, [1]], top[:, [0]], top[:, [1]])


def _nearest(frames: Decisive, failures: int, families: Sequence[Family]) -> Array:
    nearness = np.zeros((failures, len(families)))
    for index, family in enumerate(families):
        apart = np.min([distance(cause.region, frames.bins) for cause in family], axis=0)
        nearness[:, index] = np.bincount(frames.rows, frames.weights * (1 - apart / COARSE).clip(0), failures)
    return np.where(nearness.any(axis=1), nearness.argmax(axis=1), UNEXPLAINED)
