"""What became of each stored failure."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Entry, Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.rulebook import Results
from carla_ast.regression.probing import Neighbourhoods
from carla_ast.search.faults import AlwaysFailsError
from carla_ast.search.meter import Meter
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, S
from carla_ast.storage.run_folder import Run
from carla_ast.support.units import kmh

_PROBES_EACH, _PROBES_IN_ALL, _PROBES_PER_ROUND, _SEARCHED_AT_ONCE = 12, 400, 4, 60
_SAMPLE_AIMED, _SAMPLE_SEARCHED, _SAMPLE_PROBES = 100, 30, 240
_LEAST_SHARE_OF_THE_WAY = 0.5  # to where the collision was, for a planner to have driven at all


class Status(str, Enum):
    FAILING = "still failing"  # the same episode is still an avoidable collision, or still breaks the planner
    CHANGED = "changed"  # it is not, but one close to it is
    NOT_DRIVEN = "not driven"  # it passes only since the planner does not drive, or not on the road
    FAULT = "new planner fault"
    FIXED = "fixed"


@dataclass(frozen=True)
class Case:
    episode: int  # in the stored run
    finding: str
    status: Status
    detail: str
    evidence: int | None = None  # the episode of this check in which it went wrong


@dataclass(frozen=True)
class CheckResult:
    cases: list[Case]
    planner_steps: int

    @property
    def counts(self) -> Counter[Status]:
        return Counter(case.status for case in self.cases)

    @property
    def passed(self) -> bool:
        return all(case.status == Status.FIXED for case in self.cases)


class Retrial:
    def __init__(self, run: Run, meter: Meter) -> None:
        self._run, self._meter = run, meter
        self._findings = {number: one.sentence for one in run.summary.findings for number in one.episodes}
        self._findings |= {number: one.sentence for one in run.summary.faults for number in one.episodes}
        self._faults: dict[int, str] = {}  # by row of the latest episodes
        self._cases: dict[int, Case] = {}
        self._entries = run.failures + [entry for entry in run.entries.values() if entry.fault]

    def conduct(self, probes: int | None, complaint: str) -> list[Case]:
        """`probes` is the most episodes around each failure; `complaint`, what went wrong on an empty road."""
        if not self._entries:
            return []
        stored = self._run.records(self._entries)
        replayed = self._play(replay_trials(stored))
        self._note_failures(np.arange(stored.size), replayed, Status.FAILING)
        collisions = slice(len(self._run.failures))
        stored, episodes = stored.take(collisions), replayed.episodes.take(collisions)
        if not complaint and 2 * _stalled(stored, episodes).sum() > stored.size:
            complaint = "stops long before the place of most failures"
        if not complaint and stored.size:
            self._probe(Neighbourhoods(self._run.world, stored, episodes, np.random.default_rng(0)), probes)
        for case in set(range(len(self._entries))) - set(self._cases):
            if complaint:
                self._note(case, Status.NOT_DRIVEN, f"No collision, but only because the planner {complaint}.")
            else:
                self._note(case, Status.FIXED, "")
        return [self._cases[case] for case in sorted(self._cases)]

    def _probe(self, around: Neighbourhoods, probes: int | None) -> None:
        """Unless told how many, a sample decides whether all are fixed. If they are not, each failure gets one aimed
        probe, and then groups are searched until one holds none."""

        def play_round(cases: list[int], each: int) -> list[int]:
            if waiting := [case for case in cases if case not in self._cases]:
                self._note_failures(*around.probe(self._play, np.array(waiting), each), Status.CHANGED)
            return [case for case in waiting if case not in self._cases]

        def search(cases: list[int], each: int) -> bool:
            before = len(self._cases)
            for done in range(0, each, _PROBES_PER_ROUND):
                play_round(cases, min(_PROBES_PER_ROUND, each - done))
            return len(self._cases) > before

        cases = list(range(len(self._run.failures)))
        if probes is not None:
            search(cases, probes)
            return
        if not self._cases:
            sample = play_round(self._spread_over_findings(cases)[:_SAMPLE_AIMED], 1)[:_SAMPLE_SEARCHED]
            if not self._cases and not search(sample, _SAMPLE_PROBES // len(sample)):
                return
        each = max(_PROBES_EACH, _PROBES_IN_ALL // len(cases))
        cases = self._spread_over_findings(play_round(cases, 1))
        while search(cases[:_SEARCHED_AT_ONCE], each):
            cases = cases[_SEARCHED_AT_ONCE:]

    def _spread_over_findings(self, cases: list[int]) -> list[int]:
        """The findings take turns, each with its example first and the rest at random."""
        examples, turns = {finding.example for finding in self._run.summary.findings}, {}
        taken: Counter[str | None] = Counter()
        shuffled = np.random.default_rng(0).permutation(cases).tolist()
        for case in sorted(shuffled, key=lambda case: self._entries[case].episode not in examples):
            finding = self._findings.get(self._entries[case].episode)
            turns[case] = taken[finding] = taken[finding] + 1
        return sorted(turns, key=turns.__getitem__)

    def _play(self, trials: Trials) -> Results:
        """Past the meter's watch on faults, since stored faults come in a row and each is a case of its own."""
        meter, parts = self._meter, []
        first, self._faults = meter.tally.episodes, {}
        for played in meter.runner.play(trials):
            done = meter.tally.episodes - first
            self._faults |= {done + row: fault for row, fault in played.faults.items()}
            with contextlib.suppress(AlwaysFailsError):
                meter.record(trials[done : done + played.episodes.size], played)
            parts.append(played.episodes)
        episodes = Episodes.join(parts)
        return meter.rulebook.judge(trials, episodes, first)

    def _note_failures(self, cases: Sequence[int] | np.ndarray, results: Results, status: Status) -> None:
        avoidable = results.judgements["verdict"] == Verdict.AVOIDABLE
        for row in np.flatnonzero(avoidable | (results.episodes.endings == Ending.PLANNER_FAULT)).tolist():
            if (case := int(cases[row])) in self._cases:
                continue
            if avoidable[row]:
                entry = results.entry(row)
                where = "in the same episode" if status == Status.FAILING else "in an episode close to the stored one"
                self._note(
                    case, status, f"Avoidable collision at {kmh(entry.judgement['impact_speed'])}, {where}.", entry
                )
            else:
                entry = results.entry(row, self._faults[row])
                self._note(
                    case, Status.FAILING if self._entries[case].fault else Status.FAULT, entry.fault or "", entry
                )

    def _note(self, case: int, status: Status, detail: str, evidence: Entry | None = None) -> None:
        number = self._entries[case].episode
        if evidence:
            self._meter.archive.keep(evidence)
        finding = self._findings.get(number, "Other failures")
        self._cases[case] = Case(number, finding, status, detail, evidence.episode if evidence else None)


def _stalled(stored: Episodes, replayed: Episodes) -> np.ndarray:
    """Where the ego had as long as before, or longer, and still came nowhere near."""
    start = stored.states[:, 0, EGO, S]
    before, now = stored.latest()[:, EGO, S] - start, replayed.latest()[:, EGO, S] - start
    return (now < _LEAST_SHARE_OF_THE_WAY * before) & (replayed.steps >= stored.steps) & (replayed.struck == 0)
