"""The episodes that are worth keeping."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from carla_ast.entries import COLLISION, Entry, Verdict
from carla_ast.episodes import Ending
from carla_ast.judging.rulebook import Results
from carla_ast.state import Array
from carla_ast.support.noise import lots

EXAMPLES_KEPT = 15  # of each verdict that does not count
FAULTS_KEPT = 100
NEAR_MISSES_KEPT = 30
_SPARES_KEPT = 300  # of each rule
_ALL_KEPT = 40  # violations of one cause, up to which none is dropped


class Archive:
    """For each cell of each rule, the clearest violation of each cause; the closest near misses; and a few of all else.

    A cause is often known only later. So an even sample of the violations is held as spares until they are sorted.
    """

    def __init__(self) -> None:
        self.best: dict[str, dict[int, Entry]] = defaultdict(dict)  # by rule and cell
        self._margins: dict[tuple[str, int], float] = {}  # of those
        self._by_cause: list[Entry] = []
        self._spares: dict[str, list[tuple[float, int, Entry]]] = defaultdict(list)  # by rule, a heap of lots
        self._others: dict[int, Entry] = {}  # by episode
        self._near_misses: list[Entry] = []  # the closest first
        self._examples: Counter[Verdict | None] = Counter()  # None counts the planner's faults

    def offer(self, results: Results) -> list[int]:
        """Returns the rows that brought a new kind of collision."""
        new = []
        for rule, assessments in results.assessments.items():
            rows, clearest = np.flatnonzero(results.breaks(rule)), {}
            for row, cell, margin in zip(
                rows.tolist(), assessments["cell"][rows].tolist(), assessments["margin"][rows].tolist(), strict=True
            ):
                if rule == COLLISION and (rule, cell) not in self._margins:
                    new.append(row)
                if margin > self._margins.get((rule, cell), 0.0):
                    self._margins[rule, cell], clearest[cell] = margin, row
            self.best[rule] |= {cell: results.entry(row) for cell, row in clearest.items()}
            self._offer_spares(self._spares[rule], results, rows)
        verdicts = results.judgements["verdict"]
        for verdict in set(Verdict) - {Verdict.NONE, Verdict.AVOIDABLE}:
            for row in np.flatnonzero(verdicts == verdict)[: max(0, EXAMPLES_KEPT - self._examples[verdict])]:
                self.keep(results.entry(row))
        failed = np.flatnonzero(results.episodes.endings == Ending.PLANNER_FAULT)
        for row in failed[: max(0, FAULTS_KEPT - self._examples[None])]:
            self.keep(results.entry(row))
        return new

    def offer_near_misses(self, results: Results, rows: Array, ttc: Array) -> None:
        """`ttc` is the least time to collision in each of `rows`."""
        for index in np.argsort(ttc, kind="stable")[:NEAR_MISSES_KEPT]:
            if len(self._near_misses) == NEAR_MISSES_KEPT and ttc[index] >= _closeness(self._near_misses[-1])[0]:
                break
            entry = results.entry(rows[index])
            entry.judgement["near_miss_ttc"] = ttc[index]
            self._keep_near_miss(entry)

    def keep(self, entry: Entry) -> None:
        """Keep this one, whatever comes later."""
        self._examples[None if entry.fault else entry.verdict] += entry.episode not in self._others
        self._others[entry.episode] = entry

    def restore(self, entry: Entry) -> None:
        """Take back an entry of a stored run."""
        if entry.near_miss:
            self._keep_near_miss(entry)
        else:
            self.keep(entry)
        for violation in entry.violations:
            if violation.margin > self._margins.get((violation.rule, violation.cell), 0.0):
                self._margins[violation.rule, violation.cell] = violation.margin
                self.best[violation.rule][violation.cell] = entry

    def entries(self) -> list[Entry]:
        clearest = [entry for cells in self.best.values() for entry in cells.values()]
        kept = self._others | {entry.episode: entry for entry in (*self._by_cause, *clearest, *self._near_misses)}
        return [kept[episode] for episode in sorted(kept)]

    def candidates(self) -> list[Entry]:
        """The failures that are stored, and the spares."""
        spares = [entry for heap in self._spares.values() for *_, entry in heap]
        kept = {entry.episode: entry for entry in (*spares, *self.entries()) if entry.violations}
        return [kept[episode] for episode in sorted(kept)]

    def sort_by_cause(self, causes: Mapping[tuple[str, int], int], unexplained: Sequence[Entry]) -> None:
        """`causes` numbers the cause of candidates, by rule and episode. Only the unexplained ones stay spares."""
        clearest: dict[tuple[str, int, int], tuple[float, Entry]] = {}
        sizes = Counter((rule, cause) for (rule, _), cause in causes.items())
        for entry in self.candidates():
            for violation in entry.violations:
                if (cause := causes.get((violation.rule, entry.episode))) is not None:
                    is_rare = sizes[violation.rule, cause] <= _ALL_KEPT
                    key = violation.rule, -1 - entry.episode if is_rare else violation.cell, cause
                    if key not in clearest or violation.margin > clearest[key][0]:
                        clearest[key] = violation.margin, entry
        self._by_cause, waiting = [entry for _, entry in clearest.values()], {entry.episode for entry in unexplained}
        for heap in self._spares.values():
            heap[:] = sorted(spare for spare in heap if spare[1] in waiting)

    def _offer_spares(self, heap: list[tuple[float, int, Entry]], results: Results, rows: Array) -> None:
        numbers = results.first_episode + rows
        for lot, number in zip(lots(numbers, 0 * rows).tolist(), numbers.tolist(), strict=True):
            if len(heap) < _SPARES_KEPT or lot > heap[0][0]:
                push = heapq.heappush if len(heap) < _SPARES_KEPT else heapq.heapreplace
                push(heap, (lot, number, results.entry(number - results.first_episode)))

    def _keep_near_miss(self, entry: Entry) -> None:
        self._near_misses = sorted([*self._near_misses, entry], key=_closeness)[:NEAR_MISSES_KEPT]


def _closeness(entry: Entry) -> tuple[float, int]:
    return entry.judgement["near_miss_ttc"], entry.episode
