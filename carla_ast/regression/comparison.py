"""Planners, or versions of one, side by side."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from carla_ast.storage.run_folder import Run

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds with its t interval, which takes two seeds or more."""

    mean: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return _figure(self.mean) + (
            "" if self.low is None or self.high is None else f" ({_figure(self.low)} to {_figure(self.high)})"
        )


MEASURES: dict[str, Callable[[Run], float | None]] = {
    "Kinds of avoidable failure": lambda run: run.summary.kinds,
    "Avoidable failures": lambda run: run.summary.verdicts.get("avoidable", 0),
    "Steps to the first": lambda run: min(run.summary.discoveries, default=None),
    "Worst impact, km/h": lambda run: max((3.6 * one.judgement["impact_speed"] for one in run.failures), default=None),
    "Planner faults": lambda run: run.summary.planner_faults,
}


@dataclass(frozen=True)
class Contender:
    """The runs of one planner, a seed each."""

    label: str
    runs: list[Run]

    @property
    def measures(self) -> dict[str, Estimate | None]:
        """By the names in MEASURES, over the runs in which each applies."""
        values = {name: [measure(run) for run in self.runs] for name, measure in MEASURES.items()}
        return {name: _estimate([one for one in each if one is not None]) for name, each in values.items()}

    @property
    def kinds(self) -> set[int]:
        """Found on any seed."""
        return {entry.kind for run in self.runs for entry in run.failures}

    def change_from(self, baseline: "Contender") -> Estimate:
        """In kinds of avoidable failure, with Welch's interval."""
        ours, theirs = (np.array([run.summary.kinds for run in one.runs], dtype=float) for one in (self, baseline))
        change = float(ours.mean() - theirs.mean())
        if min(len(ours), len(theirs)) < 2:
            return Estimate(change)
        shares = [(each.var(ddof=1) / len(each), len(each) - 1) for each in (ours, theirs)]
        variance = sum(share for share, _ in shares)
        freedom = variance**2 / sum(share**2 / count for share, count in shares) if variance else 1.0
        return _around(change, variance, freedom)

    def verdict_against(self, baseline: "Contender") -> str:
        change = self.change_from(baseline)
        if change.low is None or change.high is None:
            return "needs two seeds each"
        return "fewer kinds" if change.high < 0 else "more kinds" if change.low > 0 else "no clear difference"


@dataclass(frozen=True)
class Comparison:
    contenders: list[Contender]  # the first is the baseline
    caveats: list[str]  # sentences on what makes the comparison uneven


def _estimate(values: Sequence[float]) -> Estimate | None:
    if len(values) < 2:
        return Estimate(float(values[0])) if values else None
    return _around(float(np.mean(values)), float(np.var(values, ddof=1)) / len(values), len(values) - 1, least=0.0)


def _around(mean: float, variance: float, freedom: float, least: float = -math.inf) -> Estimate:
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom)) * math.sqrt(variance)
    return Estimate(mean, max(least, mean - reach), mean + reach)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}".removesuffix(".0")
