"""The few conditions that best tell the frames in which the planner failed to brake from those in which it did."""

from typing import NamedTuple

import numpy as np

from carla_ast.findings.reactions import CIRCUMSTANCES
from carla_ast.state import Array

_MOST_CONDITIONS = 3
_LEAST_GAIN = 0.04  # for a condition to be worth its words
_TIE = 0.005
_FALSE_ALARM_COST = 2.0


class Condition(NamedTuple):
    circumstance: str
    above: bool
    threshold: float

    def holds(self, circumstances: Array) -> Array:
        values = circumstances[:, CIRCUMSTANCES.index(self.circumstance)]
        return values > self.threshold if self.above else values < self.threshold


def _conditions(circumstance: str, *spans: tuple[float, float, float]) -> list[Condition]:
    thresholds = np.concatenate([np.arange(*span) for span in spans]).round(2).tolist()
    return [Condition(circumstance, above, value + 0.0) for value in thresholds for above in (True, False)]


_CANDIDATES = [
    *_conditions("pace", (0.1, 4, 0.1), (4, 30, 2)),
    *_conditions("offset", (-3, 3.1, 0.2)),
    *_conditions("clearance", (-1, 3.1, 0.2)),
    *_conditions("along", (-3, 3.05, 0.1)),
    *_conditions("across", (-3, 3.05, 0.1)),
    *_conditions("age", (0.1, 4, 0.2)),
    *_conditions("gap", (2, 50, 2)),
    *_conditions("ego_speed", (1, 30, 1)),
    *_conditions("time", (0.5, 10, 0.5)),
    Condition("released", True, 0.5),
]


def holds(cause: tuple[Condition, ...], circumstances: Array) -> Array:
    return np.logical_and.reduce([np.ones(len(circumstances), bool), *(each.holds(circumstances) for each in cause)])


def find_cause(missed: Array, weights: Array, heeded: Array) -> tuple[Condition, ...]:
    """Greedily raise: the weighted share of missed frames explained, less twice the share of heeded ones."""
    frames = np.asfortranarray(np.concatenate([missed, heeded]))
    false_alarm = -_FALSE_ALARM_COST / max(len(heeded), 1)
    worth = np.concatenate([weights / weights.sum(), np.full(len(heeded), false_alarm)]).astype(np.float32)
    matches = np.array([candidate.holds(frames) for candidate in _CANDIDATES])
    breadth = matches.sum(axis=1)

    def best_beside(chosen: list[int]) -> tuple[int, float]:
        lines = matches[chosen].all(axis=0)
        scores = np.einsum("cl,l->c", matches[:, lines], worth[lines])
        tightest = np.where(scores >= scores.max() - _TIE, breadth, np.inf).argmin()
        return int(tightest), float(scores[tightest] - worth[lines].sum())

    chosen: list[int] = []
    while len(chosen) < _MOST_CONDITIONS and (found := best_beside(chosen))[1] >= _LEAST_GAIN:
        chosen.append(found[0])
    # An early condition was picked to do the work of all, so each is chosen afresh beside the others.
    for _ in range(len(chosen) if len(chosen) > 1 else 0):
        candidate, gain = best_beside(chosen[1:])
        chosen = chosen[1:] + [candidate] * (gain >= _LEAST_GAIN)
    return tuple(_CANDIDATES[index] for index in sorted(chosen))
