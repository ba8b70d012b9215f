"""The benchmark's results as tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import geometric_mean, median

from ..markdown_tables import Rows
from .runs import OURS, DefectScore, DefectSearch

Grid = dict[str, dict[str, list[DefectScore]]]  # by planner and method: each seed's


def grid(outcomes: dict[DefectSearch, DefectScore], planners: Sequence[str]) -> Grid:
    cells: Grid = {sut: {} for sut in planners}
    for case, outcome in outcomes.items():
        if case.sut in cells:
            cells[case.sut].setdefault(case.method, []).append(outcome)
    return cells


def lead(by_method: dict[str, list[DefectScore]]) -> float:
    """(our median kinds + 1) / (the best peer's + 1)."""
    medians = {method: median(run.kinds for run in runs) + 1 for method, runs in by_method.items()}
    return medians.pop(OURS) / max(medians.values())


def kinds(cells: Grid) -> Rows:
    rows = _each(cells, lambda runs: f"{median(run.kinds for run in runs):,.0f}")
    for sut, row in rows.items():
        found = [run.kinds for run in cells[sut][OURS]]
        row[OURS] += f" ({min(found)} to {max(found)})"
        row["lead"] = f"{lead(cells[sut]):.1f}"
    mean = geometric_mean(map(lead, cells.values()))
    return rows | {"geometric mean": dict.fromkeys(next(iter(rows.values())), "") | {"lead": f"{mean:.2f}"}}


def steps_to_first(cells: Grid) -> Rows:
    def describe(runs: list[DefectScore]) -> str:
        firsts = [run.discoveries[0] for run in runs if run.discoveries]
        if not firsts:
            return "never"
        return f"{median(firsts):,.0f}" + (f" ({len(firsts)} of {len(runs)})" if len(firsts) < len(runs) else "")

    return _each(cells, describe)


def seconds(cells: Grid) -> Rows:
    return {
        clock: {
            method: f"{median(getattr(run, field) for each in cells.values() for run in each[method]):.1f}"
            for method in next(iter(cells.values()))
        }
        for clock, field in (("wall", "seconds"), ("CPU", "cpu_seconds"))
    }


def policies(cells: Grid) -> Rows:
    def describe(runs: list[DefectScore]) -> str:
        rates = [run.test_rate or 0.0 for run in runs]
        return f"{median(rates):.0%} ({min(rates):.0%} to {max(rates):.0%})"

    return {sut: {method: describe(each[method]) for method in (OURS, "paper")} for sut, each in cells.items()}


def findings(cells: Grid) -> Rows:
    rows = {}
    for sut, each in cells.items():
        sentence, seeds = Counter(next(iter(run.findings), "none") for run in each[OURS]).most_common(1)[0]
        rows[sut] = {"first finding": sentence, "seeds with these words": str(seeds)}
        rows[sut]["findings on each seed"] = ", ".join(str(len(run.findings)) for run in each[OURS])
    return rows


def _each(cells: Grid, describe: Callable[[list[DefectScore]], str]) -> Rows:
    return {sut: {method: describe(runs) for method, runs in each.items()} for sut, each in cells.items()}
