"""The words that the terminal, the page and the videos share."""

import math
import shlex
from pathlib import Path

from carla_ast.entries import Entry, Verdict
from carla_ast.judging.contact_words import describe_contact
from carla_ast.results.summary import Evaluation, Finding, Summary
from carla_ast.support.units import count, kmh

_STILL_RISING = 0.1  # of the kinds
SPREAD = ("Mean", "Median", "95th")


def headline(summary: Summary) -> str:
    if summary.outcome == "failures":
        return f"Failures: {count(len(summary.findings), 'finding')} ({', '.join(summary.broken_rules)})"
    if summary.outcome == "inconclusive":
        return "Inconclusive: this run does not show that the planner keeps the rules"
    if len(summary.violations) == 1:
        return f"Clear: only the rule {next(iter(summary.violations))} was in force, and it was not found broken"
    return "Clear: no rule was found broken"


def accounts(entry: Entry) -> list[str]:
    """What happened in an episode: each violation, the most harmful first, and then a contact that is none."""
    told = [violation.account for violation in entry.violations]
    if not told or (entry.verdict != Verdict.NONE and not entry.contact_blamed):
        told.append(describe_contact(entry.judgement))
    return told


def impact(finding: Finding) -> str:
    return kmh(finding.worst_impact_speed) if finding.worst_impact_speed else "-"


def behaviour(finding: Finding) -> str:
    """How natural the adversary's motion is in the finding's failures."""
    share = finding.ordinary_share
    if share is None or share in (0, 1):
        return finding.naturalness
    return f"{finding.naturalness} ({min(max(share, 0.01), 0.99):.0%} ordinary)"


def evidence(finding: Finding) -> str:
    """What the experiments on its cause showed, what else that cause breaks, and how often its example fails."""
    told = []
    if finding.causes:
        cause = finding.causes[0]
        tests = cause.experiments
        told.append(f"It did so in {tests.lapses:,} of {count(tests.scenes, 'staged scene')}")
        if cause.conditions:
            others = "that did not" if len(cause.conditions) == 1 else "that met all but one"
            met = "this condition" if len(cause.conditions) == 1 else "these conditions"
            told[0] += f" that met {met}, and in {tests.control_lapses:,} of {tests.controls:,} {others}"
    if finding.also_breaks:
        told.append(f"The same cause breaks {' and '.join(finding.also_breaks)}")
    if (again := finding.repeats) and again.plays:
        told.append(f"Played again {count(again.plays, 'time')}, its example failed {count(again.failures, 'time')}")
    elif again:
        told.append("The planner is not deterministic, and the budget left no steps to play its example again")
    return " ".join(f"{each}." for each in told)


def scene_faults(summary: Summary) -> str:
    scenes = count(summary.scene_faults, "staged scene")
    return f"The planner itself failed in {scenes}. Those may start where no episode leads, so they are not judged."


def effort(summary: Summary) -> str:
    steps, episodes = count(summary.planner_steps, "planner step"), count(summary.episodes, "episode")
    scenes = f"{count(summary.scenes, 'staged scene')}, " * bool(summary.scenes)
    return f"{steps}, {episodes}, {scenes}{summary.seconds:,.{int(summary.seconds < 10)}f} s"


def number(value: float | str | None) -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 9):.3g}"


def paper_metrics(result: Evaluation) -> list[tuple[str, str, str]]:
    """The name, value and meaning of each."""
    diversity = "-" if result.path_diversity is None else f"{result.path_diversity:.1f} m"
    return [
        ("Avoidable", f"{result.avoidable_rate:.0%}", "episodes that end in an avoidable collision"),
        ("CR", f"{result.collision_rate:.0%}", "episodes that end in any collision, whoever is at fault"),
        ("RSS_Prop", f"{result.rss_improper:.2%}", "steps in which the planner answers RSS danger improperly"),
        ("PTD", diversity, "how far apart the colliding paths are, by dynamic time warping"),
        ("Jerk", f"{result.jerk:.2f} m/s³", "the ego's mean absolute jerk"),
    ]


def metrics_title(summary: Summary) -> str:
    """The metrics of a resumed run begin where it was resumed."""
    measured = summary.metrics.episodes if summary.metrics else 0
    return f"Over the last {count(measured, 'episode')}" if measured < summary.episodes else "Over all the episodes"


def outlook(summary: Summary) -> str:
    """Whether more budget would help."""
    if not summary.findings:
        return "Finding nothing does not show that the planner is safe: try a larger budget and other scenarios."
    if not summary.kinds:
        return "No avoidable collision was found. A larger budget or other scenarios may find one."
    late = sum(2 * step > summary.planner_steps for step in summary.discoveries)
    if not late:
        return "The second half of the budget found no new kind, so more is unlikely to help."
    share = f"The second half of the budget found {late:,} of the {count(summary.kinds, 'kind')}"
    if late >= _STILL_RISING * summary.kinds:
        return f"{share}, so a larger one would probably find more."
    return f"{share}: the search is levelling off."


def command(verb: str, folder: Path, *arguments: object) -> str:
    return shlex.join(["carla-ast", *verb.split(), str(folder), *map(str, arguments)])


def pairs(values: dict[str, object], between: str = "=") -> str:
    return ", ".join(f"{name}{between}{value}" for name, value in values.items())
