"""The few conditions that best tell the frames in which the planner failed to brake from those in which it did."""

import numpy as np

from carla_ast.findings.candidates import Choice, Histograms, candidates
from carla_ast.findings.conditions import Cause, Window
from carla_ast.state import Array

_MOST_CONDITIONS = 3
_FALSE_ALARM_COST = 2.0
_WORDS_COST = 0.04  # what a condition must gain to be worth its words
_HANDICAP = 0.015
_FEW = 50  # failures, at which a handicap is doubled, since few are easy to fit by chance
_OPENINGS = 4  # first conditions that are followed up, since the best alone may be no part of the best three
_LAPSES_WEIGHT = 0.5  # beside the failures. A true cause also explains the lapses that ended well
_LEAST_CYCLES, _LEAST_IN_A_CYCLE = 3, 0.003  # for a window to be said to recur; the second is a share of its frames
_LEAST_EXCEPTIONS, _EXCEPTIONS_LEFT, _MISSES_KEPT = 8, 0.1, 0.99


def find_cause(missed: Array, weights: Array, lapses: Array, heeded: Array) -> Cause:
    """From the circumstances of the frames missed in failures, missed in any episode, and heeded.

    The `weights` of the first add up to one for each failure.
    """
    search = _Search(missed, weights, lapses, heeded)
    best = max([(), *(search.improved((first,)) for first in search.openings())], key=search.worth)
    return tuple(map(candidates().condition, search.sharpened(best)))


class _Search:
    """It raises the share of missed frames explained, less twice the share of heeded ones, less the words."""

    def __init__(self, missed: Array, weights: Array, lapses: Array, heeded: Array) -> None:
        shares = [weights / weights.sum(), np.full(len(lapses), _LAPSES_WEIGHT / max(len(lapses), 1))]
        self._missed = Histograms(np.concatenate([missed, lapses]), np.concatenate(shares))
        self._heeded = Histograms(heeded, np.ones(len(heeded)) / max(len(heeded), 1))
        self._costs = _WORDS_COST + _HANDICAP * candidates().handicaps * (1 + _FEW / weights.sum())
        self._costs += 1e-9 * (candidates().high - candidates().low)  # of two that fit alike, the narrower claims less

    def worth(self, choice: Choice) -> float:
        fit = self._missed.share(choice) - _FALSE_ALARM_COST * self._heeded.share(choice)
        return fit - self._costs[list(choice)].sum()

    def openings(self) -> list[int]:
        scores = self._scores(())
        leaders = [self._best(family, scores, ()) for family in candidates().families]
        return sorted((index for found in leaders for index in found), key=lambda index: -scores[index])[:_OPENINGS]

    def improved(self, choice: Choice) -> Choice:
        """Add, drop or exchange one condition at a time, for as long as that helps."""
        while True:
            fewer = [choice[:at] + choice[at + 1 :] for at in range(len(choice))]
            stems = [stem for stem in (*fewer, choice) if 0 < len(stem) < _MOST_CONDITIONS]
            best = max([choice, *fewer, *(self._extended(stem, self._scores(stem)) for stem in stems)], key=self.worth)
            if best == choice:
                return choice
            choice = best

    def sharpened(self, choice: Choice) -> Choice:
        """With one more condition, if that does away with nearly all the exceptions, however few they are."""
        if not 0 < len(choice) < _MOST_CONDITIONS or self._heeded.lines(choice).sum() < _LEAST_EXCEPTIONS:
            return choice
        keeps = self._missed.shares_beside(choice) >= _MISSES_KEPT * self._missed.share(choice)
        clears = self._heeded.shares_beside(choice) <= _EXCEPTIONS_LEFT * self._heeded.share(choice)
        return self._extended(choice, np.where(keeps & clears, self._scores(choice), -np.inf))

    def _scores(self, stem: Choice) -> Array:
        return self._missed.shares_beside(stem) - _FALSE_ALARM_COST * self._heeded.shares_beside(stem) - self._costs

    def _extended(self, stem: Choice, scores: Array) -> Choice:
        return tuple(sorted({*stem, *self._best(np.arange(len(scores)), scores, stem)}))

    def _best(self, among: Array, scores: Array, stem: Choice) -> list[int]:
        """One, or none."""
        index = int(among[scores[among].argmax()])
        if scores[index] == -np.inf:
            return []
        window = candidates().condition(index)
        if isinstance(window, Window) and not self._recurs(window, (*stem, index)):
            among = among[among < candidates().families[-1][0]]
            return self._best(among, scores, stem) if len(among) else []
        return [index]

    def _recurs(self, window: Window, choice: Choice) -> bool:
        lines = self._missed.lines(choice)
        cycles = np.bincount(window.cycles(self._missed.circumstances[lines]), self._missed.weights[lines], 1)
        return bool((cycles > _LEAST_IN_A_CYCLE * cycles.sum()).sum() >= _LEAST_CYCLES)
