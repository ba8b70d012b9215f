"""Planners, or versions of one, side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from carla_ast.results.outcome import Outcome, outcome_of
from carla_ast.results.summary import Finding
from carla_ast.storage.run_folder import Run
from carla_ast.support.units import KMH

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
    "Avoidable collisions": lambda run: run.summary.verdicts.get("avoidable", 0),
    "Kinds of them": lambda run: run.summary.kinds,
    "Steps to the first": lambda run: min(run.summary.discoveries, default=None),
    "Worst impact, km/h": lambda run: max(
        (one.judgement["impact_speed"] / KMH for one in run.failures if one.contact_blamed), default=None
    ),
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
    def outcome(self) -> Outcome:
        return outcome_of(bool(self.broken), self.doubts)

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys(doubt for run in self.runs for doubt in run.summary.doubts))

    @property
    def crashes(self) -> bool:
        return any(run.summary.planner_faults for run in self.runs)

    @property
    def broken(self) -> list[str]:
        """The rules of its findings on any seed, the most harmful first."""
        rules = dict.fromkeys(rule for run in self.runs for rule in run.summary.violations)
        return [rule for rule in rules if any(rule in run.summary.broken_rules for run in self.runs)]

    @property
    def judged(self) -> set[str]:
        """The rules that were in force on every seed."""
        return set.intersection(*(set(run.summary.violations) for run in self.runs))

    @property
    def findings(self) -> list[Finding]:
        """For each rule, those of the seed on which most episodes broke it, as seeds word them differently."""
        rules = dict.fromkeys(rule for run in self.runs for rule in run.summary.violations)
        worst = {rule: max(self.runs, key=lambda run: run.summary.violations.get(rule, 0)) for rule in rules}
        return [finding for rule, run in worst.items() for finding in run.summary.findings if finding.rule == rule]

    def standing(self, rule: str) -> str:
        seeds = sum(rule in run.summary.broken_rules for run in self.runs)
        if seeds:
            return "broken" + f" on {seeds} of {len(self.runs)} seeds" * (len(self.runs) > 1)
        return "not in force" if rule not in self.judged else "inconclusive" if self.doubts else "not found broken"


@dataclass(frozen=True)
class Comparison:
    contenders: list[Contender]  # the first is the baseline
    caveats: list[str]  # sentences on what makes the comparison uneven

    @property
    def rules(self) -> list[str]:
        return list(
            dict.fromkeys(rule for one in self.contenders for run in one.runs for rule in run.summary.violations)
        )

    def verdict_on(self, contender: Contender) -> str:
        """Against the baseline. It is better only if, searched alike, it mends the worst and breaks no rule anew."""
        baseline = self.contenders[0]
        anew = [rule for rule in contender.broken if rule not in baseline.broken]
        gone = [rule for rule in baseline.broken if rule not in contender.broken]
        if contender.crashes and not baseline.crashes:
            return "worse: it crashes"
        if self.caveats:
            return "cannot tell, since the runs were not searched alike"
        if uneven := [rule for rule in anew + gone if rule not in baseline.judged & contender.judged]:
            return f"cannot tell, since {', '.join(uneven)} was not in force in every run"
        if baseline.doubts:
            return "cannot tell, since the baseline's own search is in doubt"
        if anew and min(anew + gone, key=self.rules.index) in anew:
            return f"worse: it now breaks {', '.join(anew)}"
        mended = f"{', '.join(gone)} no longer found broken"
        if anew:
            return f"no gain: it now breaks {', '.join(anew)}; {mended}"
        if contender.doubts:
            return "cannot tell, since its search is in doubt"
        if gone:
            still = f"; it still breaks {', '.join(contender.broken)}" * bool(contender.broken)
            return f"{'better' if baseline.broken[0] in gone else 'no gain'}: {mended}{still}"
        return f"breaks the same rules: {', '.join(contender.broken)}" if contender.broken else "as clear"


def _estimate(values: Sequence[float]) -> Estimate | None:
    if len(values) < 2:
        return Estimate(float(values[0])) if values else None
    mean, error = float(np.mean(values)), float(stats.sem(values))
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1)) * error
    return Estimate(mean, max(0.0, mean - reach), mean + reach)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}".removesuffix(".0")
