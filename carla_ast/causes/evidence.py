"""A bounded sample of the answers in which the planner showed a symptom, and of those in which it could have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause, Region, within
from carla_ast.causes.vocabulary import WORDS, bins_of
from carla_ast.features.frames import Frames
from carla_ast.judging.rule import Symptom
from carla_ast.results.summary import Experiments
from carla_ast.state import Array
from carla_ast.support.sampling import PrioritySample

_CAPACITY = 5000
_MOST_OF_A_SORT = 6  # lapses from one episode, and as many other answers
_UNSTAGED_WEIGHT = 0.6  # in a whole episode, much goes together that has nothing to do with the cause
_LEAST_LAPSES, _LEAST_CONTROLS, _LEAST_PRECISION = 5, 2, 0.8


class Answers(NamedTuple):
    bins: Array
    weights: Array  # positive for a lapse
    episodes: Array  # numbers, which are negative for staged scenes


class Evidence:
    def __init__(self, symptom: Symptom) -> None:
        self.symptom = symptom
        self._sample = PrioritySample(_CAPACITY, np.zeros((0, len(WORDS)), np.uint8), np.zeros(0), np.zeros(0, int))

    @property
    def answers(self) -> Answers:
        return Answers(*self._sample.arrays())

    def add(self, frames: Frames, numbers: Array, claims: Array, causes: Sequence[Cause]) -> None:
        """`numbers` are those of the frames' episodes. `claims` say how much each frame deserves to be kept."""
        for sign, marked in (
            (1.0, frames.marked("lapses", self.symptom)),
            (-1.0, frames.marked("heeds", self.symptom)),
        ):
            lines, weights = _thinned(np.flatnonzero(marked), frames.rows)
            if len(lines):
                bins, own = bins_of(frames.take(lines).features), numbers[frames.rows[lines]]
                weights = sign * weights * np.where(own < 0, 1.0, _UNSTAGED_WEIGHT)
                claim = claims[lines]
                for cause in causes:  # one that fails often must not crowd out the others
                    claim = claim / np.where(cause.holds(bins) & (own >= 0), 1 + cause.failures / 4, 1)
                self._sample.add(claim, bins, weights, own)

    def upholds(self, region: Region) -> bool:
        """Whether the planner nearly always lapses there."""
        weights = self.answers.weights[within(region, self.answers.bins)]
        return weights.clip(0).sum() >= _LEAST_PRECISION * np.abs(weights).sum()

    def experiments_on(self, region: Region, others: Sequence[Region]) -> Experiments | None:
        """What the staged scenes show, if they establish the region.

        The planner must lapse in it, and answer rightly where any one condition fails and no other cause holds.
        """
        bins, weights, episodes = self.answers
        misses = np.array([span.distance(bins) > 0 for span in region]).reshape(len(region), len(bins))
        inside, lapses, staged = ~misses.any(axis=0), weights > 0, episodes < 0
        beside = staged & (misses.sum(axis=0) == 1)
        for other in others:
            beside &= ~within(other, bins)

        def scenes(lines: Array) -> int:
            return len(np.unique(episodes[lines]))

        lapsed = scenes(staged & inside & lapses)
        if lapsed < _LEAST_LAPSES or not self.upholds(region):
            return None
        if any(scenes(beside & missed & ~lapses) < _LEAST_CONTROLS for missed in misses):
            return None
        return Experiments(
            scenes=scenes(staged & inside),
            lapses=lapsed,
            controls=scenes(beside),
            control_lapses=scenes(beside & lapses),
        )


def _thinned(lines: Array, rows: Array) -> tuple[Array, Array]:
    """Evenly through each episode, with weights that grow more slowly than the count, since neighbours are alike."""
    _, first, inverse, counts = np.unique(rows[lines], return_index=True, return_inverse=True, return_counts=True)
    index, count = np.arange(len(lines)) - first[inverse], counts[inverse]
    kept = np.minimum(count, _MOST_OF_A_SORT)
    chosen = index * (kept - 1) // np.maximum(count - 1, 1) > (index - 1) * (kept - 1) // np.maximum(count - 1, 1)
    chosen |= index == 0
    return lines[chosen], (np.sqrt(kept) / kept)[chosen]
