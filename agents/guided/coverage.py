"""Which combinations of circumstances the planner has been asked to brake in. A defect hides in one that it has not."""

from itertools import combinations

import numpy as np

from carla_ast.state import Array
from carla_ast.support.compiled import kernel

from . import features as f

# The width of a bin of each feature.
_SCENE = {f.EGO_SPEED: 2.5, f.ARRIVAL: 0.8, f.OFFSET: 0.7, f.ALONG: 0.6, f.ACROSS: 0.6}
_REST = {
    f.PACE: 0.25,
    f.AGE_MIDDLE: 0.8,
    f.TIME: 1.2,
    f.SPEEDING_UP: 0.6,
    f.SWERVING: 0.6,
    f.STOOD_FOR: 1.0,
    f.SINCE_REVERSAL: 1.5,
    f.ENTRIES: 1.0,
    f.TOP_PACE: 0.6,
    f.FURTHEST: 1.5,
    f.SINCE_BRAKING: 1.0,
    f.BRAKED_FOR: 1.0,
    f.NEXT_CLEARANCE: 1.5,
}
_FEATURES, _WIDTHS = (np.array(column) for column in zip(*(_SCENE | _REST).items(), strict=True))
# Every three of the scene's features; and each other one with the ego's speed and one of the scene's. Pairs of the
# others would be so many that they drew the search away from rare scenes.
_TRIPLES = np.array(
    [
        *combinations(range(len(_SCENE)), 3),
        *((0, one, other) for one in range(1, len(_SCENE)) for other in range(len(_SCENE), len(_FEATURES))),
    ]
)
_BINS = 16  # values beyond them wrap round
_OVERHEAD = 6  # steps: an episode is worth more than its first few frames


class Coverage:
    def __init__(self) -> None:
        self._visits = np.zeros((len(_TRIPLES), _BINS**3), np.float32)
        self._bins = np.zeros(len(_FEATURES), np.int64)

    def add(self, features: Array) -> None:
        _visit(features, _FEATURES, _WIDTHS, _TRIPLES, self._bins, self._visits)

    def novelty(self, features: Array, steps: Array) -> tuple[Array, Array]:
        """For episodes with so many steps of these features: the most novelty for each step spent, and how many
        steps give it."""
        rates, lengths = np.zeros(len(steps)), np.ones(len(steps), np.int64)
        _rate(features, steps, _FEATURES, _WIDTHS, _TRIPLES, self._bins, self._visits, rates, lengths)
        return rates, lengths


@kernel
def _bin(frame: Array, chosen: Array, widths: Array, bins: Array) -> bool:
    """False where nothing calls for the brakes."""
    if frame[f.GAP] <= 0.0 or frame[f.LEAST_CLEARANCE] > 0.5 or frame[f.EGO_SPEED] < 1.0 or frame[f.ARRIVAL] > 3.0:
        return False
    for index, feature in enumerate(chosen):
        bins[index] = int(np.floor(frame[feature] / widths[index])) % _BINS
    return True


@kernel
def _cell(bins: Array, triple: Array) -> int:
    return (bins[triple[0]] * _BINS + bins[triple[1]]) * _BINS + bins[triple[2]]


@kernel
def _visit(features: Array, chosen: Array, widths: Array, triples: Array, bins: Array, visits: Array) -> None:
    for line in range(len(features)):
        if _bin(features[line], chosen, widths, bins):
            for index in range(len(triples)):
                visits[index, _cell(bins, triples[index])] += 1.0


@kernel
def _rate(
    features: Array,
    steps: Array,
    chosen: Array,
    widths: Array,
    triples: Array,
    bins: Array,
    visits: Array,
    rates: Array,
    lengths: Array,
) -> None:
    first = 0
    for row in range(len(steps)):
        total = 0.0
        for step in range(steps[row]):
            if _bin(features[first + step], chosen, widths, bins):
                for index in range(len(triples)):
                    total += 1.0 / (1.0 + visits[index, _cell(bins, triples[index])]) ** 2
                if total / (step + _OVERHEAD) > rates[row]:
                    rates[row], lengths[row] = total / (step + _OVERHEAD), step + 1
        first += steps[row]
