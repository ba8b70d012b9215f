"""What a cause can be made of."""

from typing import NamedTuple

import numpy as np

from carla_ast.features.table import column
from carla_ast.state import Array

TICK = 0.1  # s: the grain of a window


def values_of(circumstance: str, circumstances: Array) -> Array:
    """Rounded, so that times which add up to a threshold all fall on it."""
    return circumstances[:, column(circumstance)].astype(float).round(4)


def ticks_of(circumstances: Array) -> Array:
    return (values_of("time", circumstances) / TICK + 1e-6).astype(np.int64)


class Limit(NamedTuple):
    circumstance: str
    above: bool
    threshold: float

    @property
    def sort(self) -> object:
        """What stays if the numbers change."""
        return self.circumstance, self.above

    def holds(self, circumstances: Array) -> Array:
        values = values_of(self.circumstance, circumstances)
        return values > self.threshold if self.above else values < self.threshold


class Window(NamedTuple):
    """A stretch of time that recurs. All are in ticks."""

    period: int
    start: int
    length: int

    @property
    def sort(self) -> object:
        return self.period

    def holds(self, circumstances: Array) -> Array:
        return (ticks_of(circumstances) - self.start) % self.period < self.length

    def cycles(self, circumstances: Array) -> Array:
        return (ticks_of(circumstances) - self.start) // self.period + 1


Condition = Limit | Window
Cause = tuple[Condition, ...]


def holds(cause: Cause, circumstances: Array) -> Array:
    return np.logical_and.reduce([np.ones(len(circumstances), bool), *(each.holds(circumstances) for each in cause)])


class Scale(NamedTuple):
    """The limits that are tried on one circumstance."""

    thresholds: Array
    handicaps: dict[bool, int]  # by `above`, for the sides that are tried. High for what goes with many other causes
    signed: bool = False  # only limits that leave out 0 are tried, since "not speeding up" is true of nearly everyone


def _scale(*spans: tuple[float, float, float], **handicaps: int) -> Scale:
    thresholds = np.concatenate([np.arange(*span) for span in spans]).round(2) + 0.0
    return Scale(thresholds, {side == "above": handicap for side, handicap in handicaps.items()})


_SECONDS, _VELOCITY, _YES = (0.3, 5, 0.1), (-3, 3.05, 0.1), (0.5, 1, 1)
SCALES = {
    "speed": _scale((0.1, 4, 0.1), (4, 30, 2), above=0, below=0),
    "offset": _scale((-3, 3.1, 0.2), above=0, below=0),
    "clearance": _scale((-1, 3.1, 0.2), above=0, below=0),
    "along": _scale(_VELOCITY, above=0, below=0),
    "across": _scale(_VELOCITY, above=0, below=0),
    "gap": _scale((2, 50, 2), above=0, below=0),
    "closing": _scale(_VELOCITY, above=1, below=1),
    "bearing": _scale((4, 80, 2), above=1),
    "arrival": _scale((0.5, 4, 0.1), above=1),
    "acceleration": _scale((-3, 3.05, 0.2), above=1, below=1)._replace(signed=True),
    "nearer": _scale(_YES, above=1),
    "stood": _scale(_SECONDS, above=1),
    "retreated": _scale((0.3, 5, 0.1), above=1),
    "since_start": _scale(_SECONDS, below=1),
    "since_turn": _scale(_SECONDS, below=1),
    "age": _scale((0.1, 4, 0.2), above=3, below=0),
    "in_view": _scale(_SECONDS, below=1),
    "ego_speed": _scale((1, 30, 1), above=0, below=0),
    "time": _scale(_SECONDS, (5, 10, 0.5), above=3, below=0),
    # That it has not braked, or not lately, follows from any cause. That it has just let go follows from many.
    "braked": _scale(_SECONDS, above=2),
    "since_release": _scale(_SECONDS, below=5),
    "released": _scale(_YES, above=5),
}
PERIODS = np.arange(4, 51)  # ticks
WINDOW_HANDICAP = 4  # there are so many that one is likely to fit by chance
