"""The features that a cause may speak of, and the thresholds that are tried on each."""

from typing import NamedTuple

import numpy as np

from carla_ast.features.table import as_matrix, column
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

BINS = 256
COARSE = 6  # bins within which values are much alike
NUDGE = 1e-4  # so that times which add up to a threshold reach it


class Scale(NamedTuple):
    """A handicap is what a bound must gain beyond a plain one. It is high for what goes with many other causes."""

    edges: Array  # a value lies in the bin that is numbered by the edges at or below it
    above: float  # the handicap of a lower bound; infinite where none is tried
    below: float


def _scale(*spans: tuple[float, float, float], above: float = np.inf, below: float = np.inf) -> Scale:
    edges = np.concatenate([np.arange(low, high - step / 2, step) for low, high, step in spans])
    return Scale(edges.round(2) + 0.0, above, below)


_SPEED = (0.05, 3.5, 0.05), (3.5, 36, 0.5)
_VELOCITY = (-30, -3.5, 0.5), (-3.5, -1, 0.1), (-1, 1, 0.05), (1, 3.5, 0.1), (3.5, 36, 0.5)
_ASIDE = (-12, -4, 0.5), (-4, 4, 0.1), (4, 12.5, 0.5)
_AHEAD = (0.2, 5, 0.1), (5, 10, 0.5), (10, 50, 1), (50, 150, 5)
_PLACE = (-100, -40, 5), (-40, -12, 1), (-12, 12, 0.5), (12, 40, 1), (40, 300, 5)
_SECONDS, _LONGER = (0.1, 6, 0.1), (6, 16, 0.2)
_FROM_NOW = (0, 6, 0.1)  # the first edge sets NOT_NOW apart
_YES = (1, 2, 1)

SCALES = {
    "speed": _scale(*_SPEED, above=0, below=0),
    "along": _scale(*_VELOCITY, above=0, below=0),
    "across": _scale(*_VELOCITY, above=0, below=0),
    "along_speed": _scale(*_SPEED, above=0.3, below=0.1),
    "across_speed": _scale(*_SPEED, above=0.3, below=0.1),
    "closing": _scale(*_VELOCITY, above=0.5, below=0.5),
    "course": _scale((2.5, 180, 2.5), above=1, below=1),
    "slant": _scale((2.5, 90, 2.5), above=0.8, below=0.8),
    "acceleration": _scale((-9, -2, 0.5), (-2, 2, 0.1), (2, 5, 0.5), above=1, below=1),
    "lane_offset": _scale(*_ASIDE, above=0, below=0),
    "aside": _scale((0.05, 0.5, 0.05), (0.5, 4, 0.1), (4, 12.5, 0.5), above=0.2, below=0.2),
    "approach": _scale((0.25, 16, 0.25), (16, 50, 0.5), above=0.5, below=0.5),
    "clearance": _scale(*_ASIDE, above=0, below=0.3),
    "miss": _scale(*_ASIDE, above=1),
    "entry": _scale(_SECONDS, above=0.6),
    "gap": _scale(*_AHEAD, above=0, below=0),
    "arrival": _scale((0.05, 2, 0.05), (2, 8, 0.1), above=0.5),
    "needed_braking": _scale((0.25, 12, 0.25), above=2, below=1),
    "slack": _scale((-1, 1, 0.05), above=1.5),
    "bearing": _scale((1, 40, 1), (40, 90, 5), above=0.6, below=1.5),
    "place": _scale(*_PLACE, above=0.5, below=0.5),
    "ego_place": _scale(*_PLACE, above=1, below=1),
    "off_crosswalk": _scale((-2, 6, 0.25), (6, 20, 1), above=0.3, below=0.3),
    "off_carriageway": _scale((0, 3, 0.25), above=0.5),
    "length": _scale((0.5, 1, 0.1), (1, 20, 1), above=1, below=1),
    "actor": _scale((2, 40, 1), above=1.5, below=1.5),
    "nearer": _scale(_YES, above=0.3),
    "nearer_along": _scale(_YES, above=0.3),
    "nearer_across": _scale(_YES, above=0.5),
    "others": _scale((1, 12, 1), above=1, below=2),
    "neighbour": _scale((0.25, 6, 0.25), (6, 20, 1), below=1),
    "neighbour_along": _scale((0.25, 6, 0.25), below=1.3),
    "neighbour_offset": _scale(*_ASIDE, above=1.5, below=1.5),
    "ego_aside": _scale((0.1, 3, 0.1), above=0.3),
    "age": _scale(_SECONDS, above=2, below=0.2),
    "age_middle": _scale(_SECONDS, below=0.3),
    "age_wide": _scale(_SECONDS, above=2, below=0.4),
    "urgent_for": _scale(_SECONDS, below=1),
    "in_path_for": _scale(_SECONDS, _LONGER, above=1),
    "longest_miss": _scale((0.1, 3, 0.1), above=0.8),
    "top_left": _scale(*_SPEED, above=1),
    "top_right": _scale(*_SPEED, above=1),
    "top_oncoming": _scale(*_SPEED, above=1),
    "top_acceleration": _scale((0.1, 2, 0.1), (2, 9, 0.25), above=1.3),
    "top_deceleration": _scale((0.1, 2, 0.1), (2, 9, 0.25), above=1.3),
    "entries": _scale((2, 4, 1), above=1),
    "in_view": _scale(_FROM_NOW, above=3, below=0.5),
    "since_missed": _scale(_FROM_NOW, below=0.3),
    "first_gap": _scale(*_AHEAD, above=3, below=2),
    "stood": _scale(_SECONDS, above=1),
    "standing_for": _scale(_SECONDS, above=0.9),
    "since_start": _scale(_SECONDS, below=1),
    "since_turn": _scale(_SECONDS, _LONGER, below=1),
    "retreated": _scale(_SECONDS, above=1),
    "top_speed": _scale(*_SPEED, above=1.5),
    "furthest": _scale(*_ASIDE, above=2),
    "recent_gain": _scale((0.05, 3, 0.05), above=1),
    "total_gain": _scale((0.1, 5, 0.1), above=1.2),
    "ego_speed": _scale((0.25, 16, 0.25), (16, 40, 0.5), above=0, below=0),
    "time": _scale(_SECONDS, _LONGER, above=1.5, below=0.6),
    # That it has not braked, or not lately, follows from any cause. That it has just let go follows from many.
    "braked": _scale(_SECONDS, above=1),
    "braking_for": _scale(_SECONDS, above=1),
    "since_release": _scale(_SECONDS, _LONGER, below=2.5),
    "ego_stood": _scale(_SECONDS, above=1),
    "since_stop": _scale(_SECONDS, below=1.2),
    "hardest_braking": _scale((1, 10, 0.25), above=1.3),
}
WORDS = tuple(SCALES)
_COUNTS = ("actor", "nearer", "nearer_along", "nearer_across", "others", "entries")
STRIDES = [COARSE if word in _COUNTS else 1 for word in WORDS]  # how far apart two neighbouring bins are
HANDICAPS = np.array([(scale.above, scale.below) for scale in SCALES.values()])

_COLUMNS = np.array([column(word) for word in WORDS])
_LOWEST, _GRAIN = -100.0, 0.05  # every edge is a multiple of the grain
_LOOKUP = np.array(
    [np.searchsorted(each.edges, _LOWEST + _GRAIN * (np.arange(-1, 8001) + 0.5)) for each in SCALES.values()], np.uint8
)


def bins_of(features: Array) -> Array:
    """uint8 [lines, WORDS], from FEATURES [lines]."""
    bins = np.empty((len(features), len(WORDS)), np.uint8)
    _look_up(as_matrix(features), _COLUMNS, _LOOKUP, bins)
    return bins


def times_in(bins: Array) -> Array:
    """Seconds into the drive, to the lower edge of their bin."""
    return np.append(0.0, SCALES["time"].edges)[bins[:, WORDS.index("time")]]


@kernel
def _look_up(features: Array, columns: Array, lookup: Array, bins: Array) -> None:
    for line in range(len(bins)):
        for word in range(len(columns)):
            grains = (features[line, columns[word]] + NUDGE - _LOWEST) / _GRAIN + 1.0
            bins[line, word] = lookup[word, int(min(max(grains, 0.0), lookup.shape[1] - 1.0))]
