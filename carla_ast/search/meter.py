"""The only way to the real planner: it counts every call against the budget, judges, and offers to the archive."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from carla_ast.entries import COLLISION, COLLISION_VERDICTS, Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.execution.runner import Played, Runner
from carla_ast.judging.engagement import engaged
from carla_ast.judging.rulebook import Results, rulebook_of
from carla_ast.results.tally import Tally
from carla_ast.scenario.world import World
from carla_ast.search.archive import Archive
from carla_ast.search.faults import FaultWatch
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array


class Meter:
    def __init__(self, world: World, runner: Runner, steps: int | None, seconds: float | None = None) -> None:
        self.world, self.runner = world, runner
        self.step_limit, self.second_limit = math.inf if steps is None else steps, seconds or math.inf
        self.tally = Tally(verdicts={verdict.label: 0 for verdict in COLLISION_VERDICTS})
        self.rulebook, self.archive = rulebook_of(world), Archive()
        self.observers: list[Callable[[Results], None]] = []  # each sees every judged chunk
        self.after_each_chunk: list[Callable[[], None]] = []  # judged or not, once it is counted
        self.fault_watch: FaultWatch | None = FaultWatch()
        self.halted = False  # an observer sets it, to end the search once the episodes in hand are counted
        self._started = time.monotonic()

    def carry_on_from(self, tally: Tally) -> None:
        self.tally = tally
        self._started -= tally.seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def steps_left(self) -> float:
        return self.step_limit - self.tally.planner_steps

    @property
    def exhausted(self) -> bool:
        """Whether an episode of full length can no longer be afforded."""
        return self.halted or self.steps_left < self.world.horizon or self.seconds >= self.second_limit

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return min(1.0, max(self.tally.planner_steps / self.step_limit, self.seconds / self.second_limit))

    @contextmanager
    def holding_back(self, steps: float, share: float) -> Iterator[None]:
        """Keep `steps` for later, but never more than `share` of the steps or the time that are left."""
        limits = self.step_limit, self.second_limit
        if math.isfinite(self.step_limit):
            self.step_limit -= min(steps, share * self.steps_left)
        if math.isfinite(self.second_limit):
            self.second_limit -= share * max(0.0, self.second_limit - self.seconds)
        try:
            yield
        finally:
            self.step_limit, self.second_limit = limits

    @contextmanager
    def with_time_for(self, share: float) -> Iterator[None]:
        """Allow this share of the whole time from now on, even if what came before has overrun."""
        limit = self.second_limit
        self.second_limit = max(limit, self.seconds + share * limit)
        try:
            yield
        finally:
            self.second_limit = limit

    def run(self, trials: Trials) -> Results:
        """Play the trials in order, for as long as the budget covers the next at its longest."""
        longest, done, chunks = trials.longest(self.world), 0, []
        while count := self._affordable(longest[done:]):
            for played in self.runner.play(trials[done : done + count], self.steps_left):
                chunks.append(self.record(trials[done : done + played.episodes.size], played))
                done += played.episodes.size
        if not chunks:
            nothing = Episodes.blank(0, self.world.horizon, self.world.actors)
            return self.rulebook.judge(trials[:0], nothing, self.tally.episodes)
        return Results.join(trials[:done], chunks)

    def stage(self, trials: Trials) -> Episodes:
        """Play scenes that are counted and not judged, as far as the budget goes."""
        chunks = []
        for played in self.play_unrecorded(trials):
            chunks.append(played.episodes)
            self.tally.scenes += played.episodes.size
            self.tally.scene_faults += len(played.faults)
            self.tally.scene_steps += int(played.episodes.calls.sum())
        return Episodes.join(chunks or [Episodes.blank(0, 1, self.world.actors)])

    def play_unrecorded(self, trials: Trials) -> Iterator[Played]:
        """As far as the budget goes. Only the calls are counted."""
        if count := self._affordable(trials.longest(self.world)):
            for played in self.runner.play(trials[:count], self.steps_left):
                self.tally.planner_steps += int(played.episodes.calls.sum())
                yield played
                self._end_chunk()

    def record(self, trials: Trials, played: Played) -> Results:
        """Count, judge and keep episodes. A method that steps a simulator itself calls this, and minds `steps_left`."""
        tally, episodes = self.tally, played.episodes
        results = self.rulebook.judge(trials, episodes, tally.episodes, played.faults)
        spent = tally.planner_steps + np.cumsum(episodes.calls)
        tally.planner_steps += int(episodes.calls.sum())
        tally.episodes += episodes.size
        tally.planner_faults += int(np.count_nonzero(episodes.endings == Ending.PLANNER_FAULT))
        tally.reruns += played.reruns
        if tally.engaged is not None:
            tally.engaged += int(engaged(self.world, episodes).sum())
        for rule in results.assessments:
            tally.violations[rule] = tally.violations.get(rule, 0) + int(results.breaks(rule).sum())
        counts = np.bincount(results.judgements["verdict"], minlength=len(Verdict))
        for verdict in COLLISION_VERDICTS:
            tally.verdicts[verdict.label] += int(counts[verdict])
        tally.collisions = sum(tally.verdicts.values())
        tally.discoveries += spent[self.archive.offer(results)].tolist()
        tally.kinds = len(self.archive.best[COLLISION])
        for observer in self.observers:
            observer(results)
        self._end_chunk()
        if self.fault_watch:
            self.fault_watch.check(played, results.first_episode)
        return results

    def _end_chunk(self) -> None:
        for callback in self.after_each_chunk:
            callback()

    def _affordable(self, longest: Array) -> int:
        steps = 0 if self.halted else self.steps_left
        if math.isfinite(self.second_limit):
            seconds_left = self.second_limit - self.seconds
            if seconds_left <= 0:
                return 0
            at_rate_so_far = self.tally.planner_steps * seconds_left / max(self.seconds, 1e-9)
            steps = min(steps, max(at_rate_so_far, self.world.horizon))
        return int(np.searchsorted(np.cumsum(longest), steps, side="right"))
