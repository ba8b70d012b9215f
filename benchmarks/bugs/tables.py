"""The benchmark's results as tables. Only `sentences` names a bug, so the others may be read while tuning."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from ..markdown_tables import Rows
from .runs import BugScore, BugSearch

Runs = Mapping[str, Sequence[BugScore]]  # by contender, with the cases in the same order
_MOSTLY_REMOVED = 0.9


def several_bugs(runs: Runs) -> Rows:
    return {
        contender: {
            "triggered": _of(sum(len(run.triggered) for run in own), _planted(own)),
            "reported": _of(sum(run.reported for run in own), _planted(own)),
            "findings": str(sum(len(run.findings) for run in own)),
            "beyond the bugs": str(sum(run.surplus for run in own)),
            "runs with at most one beyond": _of(sum(run.surplus <= 1 for run in own), len(own)),
        }
        | _costs(own)
        for contender, own in runs.items()
    }


def one_bug(runs: Runs) -> Rows:
    return {
        contender: {
            "found": _of(sum(run.reported for run in own), len(own)),
            "as exactly one finding": _of(sum(run.reported == len(run.findings) == 1 for run in own), len(own)),
            "beyond the bug": str(sum(run.surplus for run in own)),
        }
        | _costs(own)
        for contender, own in runs.items()
    }


def truth(runs: Runs) -> Rows:
    """Of the findings that a bug is behind; thresholds count only in a bug's own finding."""
    rows = {}
    for contender, own in runs.items():
        findings = [finding for run in own for finding in run.findings if finding.bug]
        removed = [finding.removed for finding in findings]
        quoted = [each for finding in findings if finding.reports for each in finding.quoted]
        rows[contender] = {
            "failures that go with the fix, median": f"{median(removed):.0%}" if removed else "",
            f"findings of which {_MOSTLY_REMOVED:.0%} go": _of(
                sum(share >= _MOSTLY_REMOVED - 1e-9 for share in removed), len(removed)
            ),
            "thresholds quoted": _of(sum(quoted), len(quoted)),
        }
    return rows


def race(name: str, ours: Sequence[BugScore], peers: Runs, budget: int) -> Rows:
    """The steps that each peer needs to trigger as many bugs as we do, the best peer first.

    Over all cases, that is the least budget for each at which the total reaches ours. It hangs on the last bug, so the
    median of the cases' own ratios stands beside it. A peer that never gets there counts with its whole budget.
    """
    total = len(_first_steps(ours))
    if not total:
        return {}
    own_steps = _steps_for(total, ours)
    rows = {name: _race_row(ours, f"{own_steps:,.0f}", "", "")}
    for peer in sorted(peers, key=lambda peer: (_steps_for(total, peers[peer]), -len(_first_steps(peers[peer])))):
        needed = _steps_for(total, peers[peer])
        over, counted = "over " * (needed > budget), min(needed, budget)
        ratios = [
            min(_steps_for(count, [theirs]), budget) / _steps_for(count, [mine])
            for mine, theirs in zip(ours, peers[peer], strict=True)
            if (count := len(_first_steps([mine])))
        ]
        figures = f"{over}{counted:,.0f}", f"{over}{counted / own_steps:.1f}", f"{median(ratios):.1f}"
        rows[peer] = _race_row(peers[peer], *figures)
    return rows


def sentences(scores: Mapping[BugSearch, BugScore]) -> Rows:
    """Each finding beside what is truly wrong, with an empty column for a reader's label."""
    rows = {}
    for search, score in scores.items():
        descriptions = {bug.name: bug.description for bug in search.case.bugs}
        for number, finding in enumerate(score.findings, 1):
            rows[f"{search.case.name}, seed {search.seed}, finding {number}"] = {
                "rule": finding.rule,
                "sentence": finding.sentence,
                "what is truly wrong": descriptions.get(finding.bug or "", ""),
                "the bug's own finding": "yes" if finding.reports else "no",
                "due to it": f"{finding.purity:.0%}" if finding.bug else "",
                "go with the fix": f"{finding.removed:.0%}" if finding.bug else "",
                "thresholds quoted": _of(sum(finding.quoted), len(finding.quoted)) if finding.quoted else "",
                "true of its bug?": "",
            }
    return rows


def _race_row(runs: Sequence[BugScore], steps: str, ratio: str, by_case: str) -> dict[str, str]:
    return {
        "ever triggered": _of(len(_first_steps(runs)), _planted(runs)),
        "steps for as many as ours": steps,
        "times ours": ratio,
        "median by case": by_case,
    }


def _costs(runs: Sequence[BugScore]) -> dict[str, str]:
    """Medians; that of the steps is over the bugs that were triggered."""
    steps = _first_steps(runs)
    return {
        "steps to a bug": f"{median(steps):,.0f}" if steps else "",
        "kinds": f"{median(run.kinds for run in runs):,.0f}",
        "wall s": f"{median(run.seconds for run in runs):.1f}",
        "CPU s": f"{median(run.cpu_seconds for run in runs):.1f}",
    }


def _first_steps(runs: Sequence[BugScore]) -> list[int]:
    return sorted(steps for run in runs for steps in run.first_steps.values() if steps is not None)


def _steps_for(count: int, runs: Sequence[BugScore]) -> float:
    steps = _first_steps(runs)
    return steps[count - 1] if count <= len(steps) else math.inf


def _planted(runs: Sequence[BugScore]) -> int:
    return sum(len(run.first_steps) for run in runs)


def _of(part: int, whole: int) -> str:
    return f"{part} of {whole}"
