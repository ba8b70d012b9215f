"""Which searches the benchmark runs, and what it writes."""

import os
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from rich.markdown import Markdown

from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.result_folder import ResultFolder

from ..markdown_tables import Rows, markdown
from ..resumable import score_all
from . import tables
from .case import Case
from .catalogue import DEVELOPMENT, FURTHER, HELD_OUT, cases
from .runs import ABLATIONS, OURS, BugScore, BugSearch, score_search

FILES = TABLES_NAME, SENTENCES_NAME = "bugs.md", "sentences.md"
PEERS = ("surrogate", "mutation", "cma_mae", "cross_entropy", "tree", "random")
SEEDS = (1,)


class Size(NamedTuple):
    cases: int | None  # of each sort; None for all
    peers: tuple[str, ...]
    ablations: tuple[str, ...]
    small: int  # planner steps: for one bug,
    usual: int  # for four,
    large: int  # and for the peers to catch up


FULL = Size(None, PEERS, tuple(ABLATIONS), 3_000, 30_000, 150_000)
QUICK = Size(1, PEERS[:2], (), 1_500, 3_000, 15_000)


def bench_bugs(out: ResultFolder, quick: bool, development: bool = False) -> dict[str, Rows]:
    """Searches already saved in `out` are not run again."""
    size, bug_set = QUICK if quick else FULL, DEVELOPMENT if quick or development else HELD_OUT
    planted = cases(bug_set) + (cases(FURTHER) if development and not quick else [])
    several = [case for case in planted if len(case.bugs) > 1][: size.cases]
    alone = [case for case in planted if len(case.bugs) == 1][-(size.cases or 0) :]
    groups = (
        _searches(several, (OURS, *size.peers), size.usual),
        [search._replace(explains=False) for search in _searches(several, size.peers, size.large)],
        _searches(alone, (OURS, *size.peers), size.small),
        _searches(several, (OURS, *size.ablations), size.usual),
    )
    paths = {search: out.path / "searches" / search.file_name for group in groups for search in group}
    scores = score_all(score_search, BugScore, paths, 1 if quick else os.cpu_count() or 1)
    usual, large, small, ablated = (_by_contender(group, scores) for group in groups)
    results = {
        f"Four bugs at once, {size.usual:,} planner steps": tables.several_bugs(usual),
        "Planner steps to trigger as many bugs": tables.race(OURS, usual[OURS], large, size.large),
        "How true the findings are, with four bugs": tables.truth(usual),
        f"One bug, {size.small:,} planner steps": tables.one_bug(small),
        "How true the findings are, with one bug": tables.truth(small),
    }
    if size.ablations:
        results["What each part of the default search earns"] = tables.several_bugs(ablated)
    text = f"## On the {bug_set.replace('_', '-')} bugs\n\n{markdown(results)}"
    sentences = tables.sentences({search: score for search, score in scores.items() if search.contender == OURS})
    with out.saving() as draft:
        (draft / TABLES_NAME).write_text(text, encoding="utf-8")
        (draft / SENTENCES_NAME).write_text(markdown({"The default search's findings": sentences}), encoding="utf-8")
    plain_console().print(Markdown(text), f"Saved in {out.path}")
    return results


def _searches(chosen: Sequence[Case], contenders: Sequence[str], steps: int) -> list[BugSearch]:
    return [BugSearch(case, contender, steps, seed) for contender, case, seed in product(contenders, chosen, SEEDS)]


def _by_contender(searches: Sequence[BugSearch], scores: dict[BugSearch, BugScore]) -> tables.Runs:
    runs: dict[str, list[BugScore]] = {}
    for search in searches:
        runs.setdefault(search.contender, []).append(scores[search])
    return runs
