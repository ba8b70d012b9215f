"""Which combinations of circumstances the planner has met. A defect hides in one that it has not."""

from itertools import combinations

import numpy as np

from carla_ast.features.table import as_matrix, column
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

# The width of a bin of each feature.
_SCENE = {"ego_speed": 2.5, "arrival": 0.8, "offset": 0.7, "along": 0.6, "across": 0.6}
_REST = {
    "speed": 0.25,
    "age_middle": 0.8,
    "time": 1.2,
    "acceleration": 0.6,
    "swerving": 0.6,
    "stood": 1.0,
    "since_turn": 1.5,
    "entries": 1.0,
    "top_speed": 0.6,
    "furthest": 1.5,
    "since_braking": 1.0,
    "braked": 1.0,
    "next_clearance": 1.5,
}
_FEATURES, _WIDTHS = np.array([*map(column, _SCENE | _REST)]), np.array([*(_SCENE | _REST).values()])
# Every three of the scene's features; and each other one with the ego's speed and one of the scene's. Pairs of the
# others would be so many that they drew the search away from rare scenes.
_TRIPLES = np.array(
    [
        *combinations(range(len(_SCENE)), 3),
        *((0, one, other) for one in range(1, len(_SCENE)) for other in range(len(_SCENE), len(_FEATURES))),
    ]
)
_GAP, _LEAST_CLEARANCE, _EGO_SPEED, _ARRIVAL = map(column, ("gap", "least_clearance", "ego_speed", "arrival"))
_CLEARANCE = column("clearance")
_BINS = 16  # values beyond them wrap round
_OVERHEAD = 6  # steps: an episode is worth more than its first few frames


class Coverage:
    def __init__(self, calm: bool) -> None:
        """Of the frames that call for the brakes or, if `calm`, of those in which someone is near and none does."""
        self._calm = calm
        self._visits = np.zeros((len(_TRIPLES), _BINS**3), np.float32)
        self._bins = np.zeros(len(_FEATURES), np.int64)

    def add(self, features: Array) -> None:
        _visit(self._calm, as_matrix(features), _FEATURES, _WIDTHS, _TRIPLES, self._bins, self._visits)

    def novelty(self, features: Array, steps: Array) -> tuple[Array, Array]:
        """For episodes with so many steps of these features: the most novelty for each step spent, and how many
        steps give it."""
        rates, lengths = np.zeros(len(steps)), np.ones(len(steps), np.int64)
        _rate(
            self._calm,
            as_matrix(features),
            steps,
            _FEATURES,
            _WIDTHS,
            _TRIPLES,
            self._bins,
            self._visits,
            rates,
            lengths,
        )
        return rates, lengths


@kernel
def _bin(calm: bool, frame: Array, chosen: Array, widths: Array, bins: Array) -> bool:
    """False for a frame that is not of the sort counted."""
    if calm:
        if frame[_LEAST_CLEARANCE] < 0.5 or frame[_CLEARANCE] > 6.0 or frame[_ARRIVAL] > 3.0:
            return False
    elif frame[_GAP] <= 0.0 or frame[_LEAST_CLEARANCE] > 0.5 or frame[_EGO_SPEED] < 1.0 or frame[_ARRIVAL] > 3.0:
        return False
    for index, feature in enumerate(chosen):
        bins[index] = int(np.floor(frame[feature] / widths[index])) % _BINS
    return True


@kernel
def _cell(bins: Array, triple: Array) -> int:
    return (bins[triple[0]] * _BINS + bins[triple[1]]) * _BINS + bins[triple[2]]


@kernel
def _visit(
    calm: bool, features: Array, chosen: Array, widths: Array, triples: Array, bins: Array, visits: Array
) -> None:
    for line in range(len(features)):
        if _bin(calm, features[line], chosen, widths, bins):
            for index in range(len(triples)):
                visits[index, _cell(bins, triples[index])] += 1.0


@kernel
def _rate(
    calm: bool,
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
            if _bin(calm, features[first + step], chosen, widths, bins):
                for index in range(len(triples)):
                    total += 1.0 / (1.0 + visits[index, _cell(bins, triples[index])]) ** 2
                if total / (step + _OVERHEAD) > rates[row]:
                    rates[row], lengths[row] = total / (step + _OVERHEAD), step + 1
        first += steps[row]
