"""The share of some frames in which each condition holds. Each is a range of bins, so one histogram serves all."""

import functools

import numpy as np

from carla_ast.findings.conditions import (
    PERIODS,
    SCALES,
    WINDOW_HANDICAP,
    Condition,
    Limit,
    Window,
    ticks_of,
    values_of,
)
from carla_ast.state import Array

Choice = tuple[int, ...]  # sorted indices among the candidates

# A scale has a bin for each threshold, and those between and beyond. A period has its phases twice over.
_FIRST_BINS = np.cumsum([0, *(2 * len(scale.thresholds) + 1 for scale in SCALES.values())])
_FIRST_PHASES = np.cumsum([0, *(2 * PERIODS)])


class _Candidates:
    """The limits, and then the windows."""

    def __init__(self) -> None:
        self._limits: list[Limit] = []
        self.families: list[Array] = []  # of candidates that differ only in their numbers
        ranges: list[tuple[int, int]] = []
        handicaps = []
        for (name, scale), first, end in zip(SCALES.items(), _FIRST_BINS, _FIRST_BINS[1:], strict=False):
            for above, handicap in scale.handicaps.items():
                self.families.append(len(ranges) + np.arange(len(scale.thresholds)))
                for at, threshold in enumerate(scale.thresholds.tolist()):
                    self._limits.append(Limit(name, above, threshold))
                    ranges.append((first + 2 * at + 2, end) if above else (first, first + 2 * at + 1))
                    handicaps.append(
                        np.inf if scale.signed and (threshold <= 0 if above else threshold >= 0) else handicap
                    )
        at, start, length = np.indices((len(PERIODS), PERIODS[-1], PERIODS[-1]))
        possible = (start < PERIODS[at]) & (length > 0) & (length < PERIODS[at])
        at, start, length = at[possible], start[possible], length[possible]
        self._windows = np.column_stack([PERIODS[at], start, length])
        low = _FIRST_BINS[-1] + _FIRST_PHASES[at] + start
        self.low, self.high = np.concatenate([np.transpose(ranges), [low, low + length]], axis=1)
        self.handicaps = np.concatenate([handicaps, np.full(len(low), WINDOW_HANDICAP)])
        self.families.append(len(ranges) + np.arange(len(low)))

    def condition(self, index: int) -> Condition:
        count = len(self._limits)
        return self._limits[index] if index < count else Window(*self._windows[index - count].tolist())


@functools.cache
def candidates() -> _Candidates:
    """Built on first use, since there are some 40,000."""
    return _Candidates()


class Histograms:
    def __init__(self, circumstances: Array, weights: Array) -> None:
        self.circumstances, self.weights = np.asfortranarray(circumstances), weights
        self._bins = _FIRST_BINS[:-1] + np.column_stack([_bins_of(name, self.circumstances) for name in SCALES])
        ticks, self._moments = np.unique(ticks_of(circumstances), return_inverse=True)
        phases = _FIRST_PHASES[:-1] + ticks[:, None] % PERIODS
        self._phases = np.concatenate([phases, phases + PERIODS], axis=1)
        self._holds: dict[int, Array] = {}

    def lines(self, choice: Choice) -> Array:
        """bool: the frames in which all of these candidates hold."""
        for index in set(choice) - set(self._holds):
            self._holds[index] = candidates().condition(index).holds(self.circumstances)
        return np.logical_and.reduce([np.ones(len(self.weights), bool), *(self._holds[index] for index in choice)])

    def share(self, choice: Choice) -> float:
        return self.weights[self.lines(choice)].sum()

    def shares_beside(self, choice: Choice) -> Array:
        """[candidates]: the share that is left if each is added."""
        lines = self.lines(choice)
        weights = self.weights[lines]
        by_moment = np.bincount(self._moments[lines], weights, len(self._phases))
        by_bin = _histogram(self._bins[lines], weights, _FIRST_BINS[-1])
        by_phase = _histogram(self._phases, by_moment, _FIRST_PHASES[-1])
        totals = np.cumsum(np.concatenate([[0.0], by_bin, by_phase]))
        return totals[candidates().high] - totals[candidates().low]


def _bins_of(circumstance: str, circumstances: Array) -> Array:
    thresholds, values = SCALES[circumstance].thresholds, values_of(circumstance, circumstances)
    return np.searchsorted(thresholds, values, "left") + np.searchsorted(thresholds, values, "right")


def _histogram(bins: Array, weights: Array, size: int) -> Array:
    return np.bincount(bins.ravel(), np.repeat(weights, bins.shape[1]), size)
