"""The episodes that are worth keeping."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.judge import Verdict
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array, Record

EXAMPLES_KEPT = 15  # of each verdict that does not count
FAULTS_KEPT = 100
NEAR_MISSES_KEPT = 30


@dataclass(frozen=True)
class Entry:
    episode: int  # its number in the run
    record: Episodes  # this one alone
    judgement: Record  # JUDGEMENT
    adversary: str  # the name of what steered
    parameters: Array  # that adversary's, for this episode
    fault: str | None = None  # how the planner failed, if it did

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.judgement["verdict"])

    @property
    def kind(self) -> int:
        return int(self.judgement["kind"])

    @property
    def near_miss(self) -> bool:
        return not math.isnan(self.judgement["near_miss_ttc"])


class Results(NamedTuple):
    """Judged episodes, numbered on from `first_episode`, with the trials that led to them."""

    first_episode: int
    trials: Trials
    episodes: Episodes
    judgements: Array

    def entry(self, row: int, fault: str | None = None) -> Entry:
        adversary, parameters = self.trials.adversary.name, np.array(self.trials.parameters[row], dtype=float)
        record, judgement = self.episodes.single(row), self.judgements[row].copy()
        return Entry(self.first_episode + int(row), record, judgement, adversary, parameters, fault)


class Repository:
    """For each kind, the failure that the careful driver avoids by the widest margin; the closest near
    misses; and a few of all else."""

    def __init__(self) -> None:
        self.best: dict[int, Entry] = {}  # by kind
        self._others: dict[int, Entry] = {}  # by episode
        self._near_misses: list[Entry] = []  # the closest first
        self._examples: Counter[Verdict | None] = Counter()  # None counts the planner's faults

    def offer(self, results: Results, faults: dict[int, str]) -> list[int]:
        """Returns the rows that brought a new kind."""
        verdicts, new = results.judgements["verdict"], []
        rows = np.flatnonzero(verdicts == Verdict.AVOIDABLE)
        for row, (kind, margin) in zip(
            rows.tolist(), results.judgements[["kind", "margin"]][rows].tolist(), strict=True
        ):
            if kind not in self.best:
                new.append(row)
            if self._improves(kind, margin):
                self.best[kind] = results.entry(row)
        for verdict in set(Verdict) - {Verdict.NONE, Verdict.AVOIDABLE}:
            for row in np.flatnonzero(verdicts == verdict)[: max(0, EXAMPLES_KEPT - self._examples[verdict])]:
                self.keep(results.entry(row))
        failed = np.flatnonzero(results.episodes.endings == Ending.PLANNER_FAULT)
        for row in failed[: max(0, FAULTS_KEPT - self._examples[None])]:
            self.keep(results.entry(row, faults[row]))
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
            return
        self.keep(entry)
        if entry.verdict == Verdict.AVOIDABLE and self._improves(entry.kind, entry.judgement["margin"]):
            self.best[entry.kind] = entry

    def entries(self) -> list[Entry]:
        kept = self._others | {entry.episode: entry for entry in (*self.best.values(), *self._near_misses)}
        return [kept[episode] for episode in sorted(kept)]

    def _keep_near_miss(self, entry: Entry) -> None:
        self._near_misses = sorted([*self._near_misses, entry], key=_closeness)[:NEAR_MISSES_KEPT]

    def _improves(self, kind: int, margin: float) -> bool:
        return kind not in self.best or margin > self.best[kind].judgement["margin"]


def _closeness(entry: Entry) -> tuple[float, int]:
    return entry.judgement["near_miss_ttc"], entry.episode
