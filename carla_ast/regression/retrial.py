"""Trying a planner on a run's failures: the examples, two long episodes, the rest, probes, and then a fresh search."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from carla_ast.adversary.follow_up import follow_up_trials
from carla_ast.adversary.replay import ending_after, replay_trials
from carla_ast.causes.cause import causes_of
from carla_ast.entries import Entry
from carla_ast.judging.rulebook import Results
from carla_ast.regression.cases import Case, CheckResult, Status
from carla_ast.regression.probing import Neighbourhoods
from carla_ast.results.outcome import LEAST_EPISODES
from carla_ast.results.summary import Fault, Finding, Summary
from carla_ast.search.recorder import Recorder
from carla_ast.search.repeating import plays_to_clear
from carla_ast.simulation.trials import Trials
from carla_ast.storage.run_folder import Run
from carla_ast.support.plugins import load_plugin
from carla_ast.support.units import count

FRESH_SEARCH = "guided"
_QUICK_ANSWER = 500  # steps, within which further examples are played once one has failed
_BATCH = 32  # stored episodes between two looks at whether one has failed
_WAITS = np.array([25.0, 0.0])  # s in the lane: long enough for a car to stop and then creep, and not at all
_FOLLOW_UP_SHARE, _PROBE_SHARE = 0.2, 0.25  # of the budget that is left as each begins, at most
_FRESH_STEPS, _FRESH_SHARE = 6000, 0.7  # kept from the stored episodes for probes and the search: whichever is less
_PROBED, _SEARCHED, _PROBES_PER_ROUND, _PROBE_ROUNDS = 100, 30, 4, 2
# Replays alone pass a planner that only arrives later, so a pass takes probes and a search of this share of the run's
# steps, kept within these bounds.
_NEEDED_SHARE, _NEEDED_STEPS = 0.4, (1500, 4000)


class Retrial:
    """It ends at the first failure, unless it is `thorough`."""

    def __init__(self, run: Run, recorder: Recorder, thorough: bool) -> None:
        self._run, self._recorder, self._meter, self._thorough = run, recorder, recorder.meter, thorough
        self._job = recorder.new_job(np.random.default_rng([run.summary.settings.seed, 4]))
        self._groups: list[Finding | Fault] = [*run.summary.findings, *run.summary.faults]
        self._replays: dict[int, Entry] = {}  # by stored episode
        self._failed: dict[int, tuple[Status, Entry]] = {}  # by stored episode
        self._plays_owed: dict[int, int] = {}  # by example: where passing once shows too little
        self._before_fresh = 0, 0  # the steps and the episodes spent before the probes
        self._meter.fault_watch = None  # stored faults come in a row, and each is a case of its own
        self._meter.observers.append(self._stop_at_failure)

    def conduct(self, probes: int | None) -> None:
        """`probes` is how many episodes to try around each collision; by default a sample gets a few."""
        meter, rest = self._meter, self._in_turns()
        examples = list(dict.fromkeys(group.example for group in self._groups))
        for example in examples:
            if (
                meter.halted
                and meter.tally.planner_steps + self._trials([example]).longest(meter.world)[0] > _QUICK_ANSWER
            ):
                return
            halted, meter.halted = meter.halted, False
            self._replay([example])
            meter.halted |= halted
        if not (meter.runner.deterministic and self._run.summary.deterministic):
            self._repeat_examples()
        with meter.holding_back(math.inf, 1 - _FOLLOW_UP_SHARE):
            self._follow_up(examples or list(self._run.entries))
        with meter.holding_back(_FRESH_STEPS, 0.0 if self._thorough else _FRESH_SHARE):
            rest = [episode for episode in rest if episode not in examples]
            for first in range(0, len(rest), _BATCH):
                self._replay(rest[first : first + _BATCH], cut_short=True)
        self._before_fresh = meter.tally.planner_steps, meter.tally.episodes
        with meter.holding_back(math.inf, 0.0 if probes is not None else 1 - _PROBE_SHARE):
            self._probe(probes)
        if math.isinf(meter.step_limit):
            meter.step_limit = meter.tally.planner_steps + self._run.summary.planner_steps
        if not meter.exhausted:
            load_plugin("method", FRESH_SEARCH)().explore(self._job)

    def result(self, caveats: Sequence[str], unchecked: list[str]) -> CheckResult:
        """`caveats` are doubts that the caller has."""
        summary = self._recorder.summary(partial=False)
        if not summary.findings:
            summary = summary.model_copy(update={"caveats": [*caveats, *self._caveats(summary)]})
        known, broken = (set(each.broken_rules) for each in (self._run.summary, summary))
        settled = summary.outcome == "clear" or (self._thorough and not summary.doubts and broken <= known)
        sentences = {episode: group.sentence for group in self._groups[::-1] for episode in _stored_in(group)}
        stored = [entry for entry in self._run.entries.values() if entry.violations or entry.fault]
        cases = [
            self._case(
                entry, sentences.get(entry.episode, "Other failures"), settled and not any(map(entry.breaks, broken))
            )
            for entry in stored
        ]
        findings = [(one, self._status_of(one, broken, settled)) for one in self._run.summary.findings]
        clearest = [
            max((entry.violation_of(rule) for entry in cells.values()), key=lambda violation: violation.margin)
            for rule, cells in self._meter.archive.best.items()
            if cells
        ]
        return CheckResult(cases, findings, summary, clearest, unchecked)

    def _stop_at_failure(self, results: Results) -> None:
        if not self._thorough and (results.faults or results.failed.any()):
            self._meter.halted = True

    def _in_turns(self) -> list[int]:
        """The stored episodes, at random within each finding, with the findings taking turns."""
        groups = [self._job.rng.permutation(_stored_in(group)).tolist() for group in self._groups]
        turns = (episode for turn in zip_longest(*groups) for episode in turn)
        return [episode for episode in dict.fromkeys(turns) if episode in self._run.entries]

    def _trials(self, episodes: list[int], cut_short: bool = False) -> Trials:
        world, entries = self._meter.world, [self._run.entries[episode] for episode in episodes]
        trials = replay_trials(world, self._run.records(entries))
        if not cut_short:
            return trials
        ends = [max((one.end for one in entry.violations), default=math.inf) for entry in entries]
        return ending_after(world, trials, np.where([bool(entry.fault) for entry in entries], math.inf, ends))

    def _replay(self, episodes: list[int], cut_short: bool = False) -> int:
        """Returns how many of them the budget covered."""
        results = self._meter.run(self._trials(episodes, cut_short))
        self._job.played.append(results)
        for row, episode in enumerate(episodes[: results.episodes.size]):
            stored, now = self._run.entries[episode], results.entry(row)
            if episode in self._failed:
                continue
            self._replays[episode] = now
            again = any(stored.breaks(one.rule) for one in now.violations) or bool(stored.fault and now.fault)
            self._note(episode, Status.FAILING if again else Status.CHANGED, now)
        return results.episodes.size

    def _repeat_examples(self) -> None:
        """In turns, each until it fails or has passed often enough."""
        for group in self._groups:
            plays = plays_to_clear(group.repeats if isinstance(group, Finding) else None) - 1
            self._plays_owed[group.example] = max(plays, self._plays_owed.get(group.example, 0))
        while due := [one for one, plays in self._plays_owed.items() if plays and one not in self._failed]:
            if not (played := self._replay(due, cut_short=True)):
                break
            for example in due[:played]:
                self._plays_owed[example] -= 1

    def _follow_up(self, episodes: list[int]) -> None:
        """From a stored start, two long episodes that show at once a planner which creeps on or never drives off."""
        if episodes:
            starts = self._run.records([self._run.entries[episodes[0]]] * len(_WAITS))
            starts = starts._replace(steps=np.zeros_like(starts.steps))
            self._job.played.append(self._meter.run(follow_up_trials(self._meter.world, starts, _WAITS, self._job.rng)))

    def _probe(self, probes: int | None) -> None:
        waiting = [one for one in self._replays if one not in self._failed and self._run.entries[one].contact_blamed]
        if not waiting or probes == 0:
            return
        stored, replayed = ([each[one] for one in waiting] for each in (self._run.entries, self._replays))
        around = Neighbourhoods(
            self._meter.world, self._run.records(stored), self._run.records(replayed), self._job.rng
        )
        rounds = [(_PROBED, 1), *[(_SEARCHED, _PROBES_PER_ROUND)] * _PROBE_ROUNDS]
        if probes is not None:
            rounds = [
                (len(waiting), min(_PROBES_PER_ROUND, probes - done)) for done in range(0, probes, _PROBES_PER_ROUND)
            ]
        for most, each in rounds:
            if cases := [case for case, episode in enumerate(waiting[:most]) if episode not in self._failed]:
                owners, results = around.probe(self._meter.run, np.array(cases), each)
                self._job.played.append(results)
                for row in {*np.flatnonzero(results.failed).tolist(), *results.faults}:
                    self._note(waiting[owners[row]], Status.CHANGED, results.entry(row))

    def _note(self, episode: int, status: Status, now: Entry) -> None:
        if episode not in self._failed and (now.violations or now.fault):
            new_fault = now.fault and not self._run.entries[episode].fault
            self._failed[episode] = Status.FAULT if new_fault else status, now
            self._meter.archive.keep(now)

    def _caveats(self, summary: Summary) -> list[str]:
        caveats = []
        if unplayed := {group.example for group in self._groups} - self._replays.keys():
            caveats.append(f"The budget did not cover {count(len(unplayed), 'example')} of the run's findings.")
        if owed := sum(self._plays_owed.values()):
            caveats.append(
                f"The planner is not deterministic, and the budget did not cover {count(owed, 'further play')} of the "
                "run's examples."
            )
        if summary.planner_faults:
            caveats.append("The planner must not crash, hang or answer nonsense at all in a check.")
        elif not self._searched_enough(summary):
            caveats.append("The budget left too little for a fresh search. Give more with --steps or --minutes.")
        return caveats

    def _searched_enough(self, summary: Summary) -> bool:
        steps, episodes = self._before_fresh
        least_steps = float(np.clip(_NEEDED_SHARE * self._run.summary.planner_steps, *_NEEDED_STEPS))
        return summary.planner_steps - steps >= least_steps and summary.episodes - episodes >= LEAST_EPISODES

    def _case(self, stored: Entry, sentence: str, settled: bool) -> Case:
        if stored.episode in self._failed:
            status, now = self._failed[stored.episode]
            where = "In the same episode" if self._replays[stored.episode] is now else "In an episode close to it"
            detail = now.fault or f"{where}, it breaks {now.violations[0].rule}. {now.violations[0].account}"
            return Case(stored.episode, sentence, status, detail, now.episode)
        if stored.episode not in self._replays:
            return Case(stored.episode, sentence, Status.UNSETTLED, "It was not played.")
        if not settled:
            return Case(stored.episode, sentence, Status.UNSETTLED, "It no longer fails as stored, which shows no fix.")
        return Case(stored.episode, sentence, Status.FIXED, "")

    def _status_of(self, finding: Finding, broken: set[str], settled: bool) -> Status:
        if any(self._replays[one].breaks(finding.rule) for one in finding.episodes if one in self._replays):
            return Status.FAILING
        if not broken & set(finding.rules):
            return Status.FIXED if settled else Status.UNSETTLED
        all_played = self._thorough and all(one in self._replays for one in finding.episodes)
        return (
            Status.GONE if all_played and self._recorder.investigation.refutes(causes_of(finding)) else Status.CHANGED
        )


def _stored_in(group: Finding | Fault) -> list[int]:
    return list(group.failures) if isinstance(group, Finding) else group.episodes
