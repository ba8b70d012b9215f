"""A bounded sample of the answers in which the planner showed a symptom, and of those in which it could have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause, Region, within, within_any
from carla_ast.causes.vocabulary import WORDS, bins_of
from carla_ast.features.frames import Frames
from carla_ast.judging.rule import Symptom
from carla_ast.results.summary import Experiments
from carla_ast.state import Array
from carla_ast.support.sampling import PrioritySample

_ON_BRAKING = (Symptom.NO_BRAKING, Symptom.WEAK_BRAKING, Symptom.NO_YIELDING, Symptom.NO_SLOWING)
_CAPACITY = 5000
_MOST_OF_A_SORT = 6  # lapses from one episode, and as many other answers
_UNSTAGED_WEIGHT = 0.6  # in a whole episode, much goes together that has nothing to do with the cause
_DOUBTFUL_WEIGHTS = (0.01, 0.08)  # of braking that was too gentle to be for a hazard, or may have been for another
_ITS_UTMOST = 0.6  # of the hardest braking that a planner has shown; this much is never too gentle
_NEW_FAILURE_WEIGHT = 1.3  # so that a single one that no cause explains suggests a cause
_LEAST_LAPSES, _LEAST_CONTROLS, _LEAST_PRECISION = 4, 2, 0.8
_MANY_LAPSES, _HIGH_PRECISION, _OWN_SHARE = 15, 0.93, 0.2
_FEW_LAPSES = 0.1


class Answers(NamedTuple):
    bins: Array
    weights: Array  # positive for a lapse, and 0 for an answer that is neither that nor clearly right
    episodes: Array  # numbers, which are negative for staged scenes

    def outside(self, regions: Sequence[Region]) -> "Answers":
        lines = ~within_any(regions, self.bins)
        return Answers(*(array[lines] for array in self)) if regions else self

    def upholds(self, region: Region) -> bool:
        """Whether the planner nearly always lapses there."""
        weights = self.weights[within(region, self.bins)]
        return weights.clip(0).sum() >= _LEAST_PRECISION * np.abs(weights).sum()

    def refutes(self, region: Region) -> bool:
        """Whether the planner has answered rightly there in many episodes, and hardly ever lapsed."""
        inside = within(region, self.bins)
        weights, heeding = self.weights[inside], np.unique(self.episodes[inside & (self.weights < 0)])
        return len(heeding) >= _MANY_LAPSES and weights.clip(0).sum() <= _FEW_LAPSES * np.abs(weights).sum()

    def show_apart(self, region: Region, others: Sequence[Region]) -> bool:
        """Whether many scenes show the planner lapsing there, nearly without fail, where no other cause holds."""
        inside = within(region, self.bins)
        lines = inside & ~within_any(others, self.bins)
        lapses, weights = lines & (self.weights > 0), self.weights[lines]
        if lapses.sum() < _OWN_SHARE * np.count_nonzero(inside & (self.weights > 0)):
            return False
        scenes = len(np.unique(self.episodes[lapses & (self.episodes < 0)]))
        return scenes >= _MANY_LAPSES and weights.clip(0).sum() >= _HIGH_PRECISION * np.abs(weights).sum()

    def experiments_on(self, region: Region, others: Sequence[Region]) -> Experiments | None:
        """What the staged scenes show, if they establish the region.

        The planner must lapse in it, and answer rightly where any one condition fails and no other cause holds.
        """
        bins, weights, episodes = Answers(*(array[(self.episodes < 0) & (self.weights != 0)] for array in self))
        misses = np.array([span.distance(bins) > 0 for span in region], bool).reshape(len(region), len(bins))
        inside, lapses, beside = (
            misses.sum(axis=0) == 0,
            weights > 0,
            (misses.sum(axis=0) == 1) & ~within_any(others, bins),
        )

        def scenes(lines: Array) -> int:
            return len(np.unique(episodes[lines]))

        if scenes(inside & lapses) < _LEAST_LAPSES or not self.upholds(region):
            return None
        if any(scenes(beside & missed & ~lapses) < _LEAST_CONTROLS for missed in misses):
            return None
        counts = map(scenes, (inside, inside & lapses, beside, beside & lapses))
        return Experiments(**dict(zip(Experiments.model_fields, counts, strict=True)))


class Evidence:
    def __init__(self, symptom: Symptom) -> None:
        self.symptom = symptom
        self._hardest = 0.0  # of the planner's braking so far
        self._sample = PrioritySample(_CAPACITY, np.zeros((0, len(WORDS)), np.uint8), np.zeros(0), np.zeros(0, int))

    @property
    def answers(self) -> Answers:
        return Answers(*self._sample.arrays())

    def add(self, frames: Frames, numbers: Array, failed: Array, claims: Array, causes: Sequence[Cause]) -> None:
        """`numbers` and `failed` are for the frames' episodes. `claims` say how much each frame deserves a place."""
        tests, lapses, heeds = (frames.marked(field, self.symptom) for field in ("tests", "lapses", "heeds"))
        self._hardest = max(self._hardest, -frames.features["answer"].min(initial=0.0))
        for sign, marked in ((1.0, lapses), (-1.0, heeds), (0.0, tests & ~lapses & ~heeds)):
            lines, weights = _thinned(np.flatnonzero(marked), frames.rows)
            if not len(lines):
                continue
            rows, _, features = frames.take(lines)
            bins, claim, staged = bins_of(features), claims[lines], numbers[rows] < 0
            news = failed[rows] & (sign > 0)
            for cause in causes:  # one that fails often must not crowd out the others
                explained = cause.holds(bins) & ~staged
                claim, news = claim / np.where(explained, 1 + cause.failures.total() / 4, 1), news & ~explained
            weights *= np.select([staged, news], [1.0, _NEW_FAILURE_WEIGHT], _UNSTAGED_WEIGHT)
            if sign < 0 and self.symptom in _ON_BRAKING:
                gentle = (features["too_gentle"] > 0) & (-features["answer"] < _ITS_UTMOST * self._hardest)
                weights *= np.select([gentle, features["crowded"] > 1], _DOUBTFUL_WEIGHTS, 1.0)
            self._sample.add(claim, bins, sign * weights, numbers[rows])


def _thinned(lines: Array, rows: Array) -> tuple[Array, Array]:
    """Evenly through each episode, with weights that grow more slowly than the count, since neighbours are alike."""
    _, first, inverse, counts = np.unique(rows[lines], return_index=True, return_inverse=True, return_counts=True)
    index, count = np.arange(len(lines)) - first[inverse], counts[inverse]
    kept = np.minimum(count, _MOST_OF_A_SORT)
    chosen = index * (kept - 1) // np.maximum(count - 1, 1) > (index - 1) * (kept - 1) // np.maximum(count - 1, 1)
    chosen |= index == 0
    return lines[chosen], (np.sqrt(kept) / kept)[chosen]
