"""Measuring every episode of a run as it is played, and catching its near misses."""

from collections import defaultdict

import numpy as np

from carla_ast.episodes import Ending
from carla_ast.judging.judge import Verdict
from carla_ast.judging.metrics import conduct, time_to_collision
from carla_ast.judging.novelty import novelty, outlines
from carla_ast.judging.run_metrics import NEAR_MISS_TTC, SUCCESS_WINDOW, RunMetrics, Spread
from carla_ast.scenario.world import World
from carla_ast.search.repository import Repository, Results
from carla_ast.state import Array

_MOST_VALUES, _MOST_PATHS = 100_000, 4_000


class _EvenSample:
    """Every n-th value, with n doubling so that at most `capacity` are held."""

    def __init__(self, capacity: int = _MOST_VALUES) -> None:
        self._capacity, self._stride, self._seen = capacity, 1, 0
        self._parts: list[Array] = []

    def wanted(self, count: int) -> Array:
        """Which of the next `count` values are to be given to `keep`."""
        if self._seen > self._capacity * self._stride:
            self._parts, self._stride = [self.values()[::2].copy()], 2 * self._stride
        self._seen += count
        return np.arange((count - self._seen) % self._stride, count, self._stride)

    def keep(self, values: Array) -> None:
        self._parts.append(values)

    def add(self, values: Array) -> None:
        if len(values):
            self.keep(values[self.wanted(len(values))])

    def values(self) -> Array:
        self._parts = [np.concatenate(self._parts)] if self._parts else []
        return self._parts[0] if self._parts else np.zeros(0)


class Gauges:
    """An observer of the meter."""

    def __init__(self, world: World, repository: Repository) -> None:
        self._world, self._repository = world, repository
        self._episodes = self._near_misses = 0
        self._samples: dict[str, _EvenSample] = defaultdict(_EvenSample)
        self._paths, self._success_rates = _EvenSample(_MOST_PATHS), _EvenSample()
        self._window = np.zeros(0, dtype=bool)

    def __call__(self, results: Results) -> None:
        world, episodes = self._world, results.episodes
        last = np.arange(episodes.size), episodes.steps
        ttc = time_to_collision(world, episodes)
        least = ttc.min(axis=1)
        # An episode that ended while the danger lasted may have been about to end in contact.
        near = (least < NEAR_MISS_TTC) & (ttc[last] >= NEAR_MISS_TTC) & (episodes.endings != Ending.PLANNER_FAULT)
        self._repository.offer_near_misses(results, np.flatnonzero(near), least[near])
        self._episodes += episodes.size
        self._near_misses += int(near.sum())
        timing = {"min_ttc": least[least < np.inf], "time_until_collision": episodes.times[last][episodes.struck > 0]}
        for name, values in (timing | conduct(world, episodes)).items():
            self._samples[name].add(values)
        if len(rows := self._paths.wanted(episodes.size)):
            self._paths.keep(outlines(world, episodes, rows))
        successes = np.append(self._window, results.judgements["verdict"] == Verdict.AVOIDABLE)
        whole, self._window = np.split(successes, [len(successes) // SUCCESS_WINDOW * SUCCESS_WINDOW])
        self._success_rates.add(whole.reshape(-1, SUCCESS_WINDOW).mean(axis=1))

    def read(self) -> RunMetrics | None:
        if not self._episodes:
            return None
        rates = self._success_rates.values()
        return RunMetrics(
            episodes=self._episodes,
            near_misses=self._near_misses,
            attack_success=Spread.of(rates if len(rates) else self._window.mean(keepdims=True)),
            novelty=Spread.of(novelty(self._paths.values())),
            **{name: Spread.of(sample.values()) for name, sample in self._samples.items()},
        )
