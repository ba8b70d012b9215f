"""The default search beside its peers, on planners with planted defects."""

import os
from itertools import product
from statistics import median

from rich.markdown import Markdown

from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.result_folder import ResultFolder

from ..markdown_tables import Rows, markdown
from . import tables
from .plot import plot_discoveries
from .runs import OURS, DefectScore, DefectSearch, run_cases

FILES = TABLES_NAME, PLOT_NAME = "defects.md", "defects.png"
METHODS = (OURS, "surrogate", "mutation", "cma_mae", "cross_entropy", "tree", "random", "paper")
PLANNERS = ("idm", "sound", "near_side_only", "static_filter", "fast_filter", "late", "parallel")
FURTHER = ("written_off", "turned_away", "duty_cycle", "short_sight", "creep", "diagonal")
_RACE_SECONDS, _RACE_SEEDS = 30, 3


def bench_defects(out: ResultFolder, quick: bool) -> dict[str, Rows]:
    """Searches already saved in `out` are not run again."""
    planners, further = (("late",), ("short_sight",)) if quick else (PLANNERS, FURTHER)
    seeds, (small, large) = ([1], (3_000, 6_000)) if quick else ([1, 2, 3, 4, 5], (30_000, 300_000))
    cases = [DefectSearch(*each, small) for each in product(planners + further, METHODS, seeds)]
    cases += [DefectSearch(*each, large) for each in product(planners, METHODS, seeds)]
    cores = os.cpu_count() or 1
    outcomes = run_cases(cases, out.path / "searches", cores)
    main, apart = (tables.grid(outcomes, group, small) for group in (planners, further))
    longer = tables.grid(outcomes, planners, large)
    results = {
        f"Kinds in {small:,} planner steps": tables.kinds(main),
        f"Kinds in {large:,} planner steps": tables.kinds(longer),
        f"Further defects: kinds in {small:,} planner steps": tables.kinds(apart),
        "Planner steps to the first avoidable collision": tables.steps_to_first(main | apart),
        "Seconds for one search": tables.seconds({small: main, large: longer}),
        "Test starts on which the trained policy causes an avoidable collision": tables.policies(main | apart),
        "What the default search reports": tables.findings(main | apart),
    }
    if not quick:
        race = [
            DefectSearch(sut, method, seed, seconds=_RACE_SECONDS)
            for sut in planners
            for method, seed in product((OURS, _best_peer(main[sut])), seeds[:_RACE_SEEDS])
        ]
        raced = tables.grid(run_cases(race, out.path / "searches", 2 * cores), planners, None)  # they mostly wait
        pairs = {sut: dict(zip((OURS, "best peer"), each.values(), strict=True)) for sut, each in raced.items()}
        results[f"Kinds in {_RACE_SECONDS} s, with a planner that takes 1 ms a step"] = tables.kinds(pairs)
    text = markdown(results)
    with out.saving() as draft:
        plot_discoveries(longer, large, draft / PLOT_NAME)
        (draft / TABLES_NAME).write_text(text, encoding="utf-8")
    plain_console().print(Markdown(text), f"Saved in {out.path}")
    return results


def _best_peer(by_method: dict[str, list[DefectScore]]) -> str:
    return max(METHODS[1:], key=lambda method: median(run.kinds for run in by_method[method]))
