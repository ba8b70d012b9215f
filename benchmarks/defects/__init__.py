"""The variety of the collisions that the default search and its peers find, on planners with one planted defect."""

import os
from itertools import product

from rich.markdown import Markdown

from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.result_folder import ResultFolder

from ..markdown_tables import Rows, markdown
from ..resumable import score_all
from . import tables
from .plot import plot_discoveries
from .runs import OURS, DefectScore, DefectSearch, score_search

FILES = TABLES_NAME, PLOT_NAME = "defects.md", "defects.png"
METHODS = (OURS, "surrogate", "mutation", "cma_mae", "cross_entropy", "tree", "random", "paper")
PLANNERS = ("idm", "sound", "near_side_only", "static_filter", "fast_filter", "late", "parallel")
FURTHER = ("written_off", "turned_away", "duty_cycle", "short_sight", "creep", "diagonal")


def bench_defects(out: ResultFolder, quick: bool) -> dict[str, Rows]:
    """Searches already saved in `out` are not run again."""
    planners, further = (("late",), ("short_sight",)) if quick else (PLANNERS, FURTHER)
    seeds, steps = ([1], 3_000) if quick else ([1, 2, 3], 30_000)
    cases = [DefectSearch(*each, steps) for each in product(planners + further, METHODS, seeds)]
    paths = {case: out.path / "searches" / f"{'-'.join(map(str, case))}.json" for case in cases}
    outcomes = score_all(score_search, DefectScore, paths, 1 if quick else os.cpu_count() or 1)
    main, apart = (tables.grid(outcomes, group) for group in (planners, further))
    results = {
        f"Kinds in {steps:,} planner steps": tables.kinds(main),
        f"Further defects: kinds in {steps:,} planner steps": tables.kinds(apart),
        "Planner steps to the first avoidable collision": tables.steps_to_first(main | apart),
        "Seconds for one search": tables.seconds(main),
        "Test starts on which the trained policy causes an avoidable collision": tables.policies(main | apart),
        "What the default search reports": tables.findings(main | apart),
    }
    text = markdown(results)
    with out.saving() as draft:
        plot_discoveries(main, steps, draft / PLOT_NAME)
        (draft / TABLES_NAME).write_text(text, encoding="utf-8")
    plain_console().print(Markdown(text), f"Saved in {out.path}")
    return results
