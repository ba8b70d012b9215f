"""Measuring every episode of a run as it is played, and catching its near misses."""

from collections import defaultdict

import numpy as np

from carla_ast.entries import Verdict
from carla_ast.episodes import Ending
from carla_ast.judging.rulebook import Results
from carla_ast.metrics.episode_metrics import conduct, time_to_collision
from carla_ast.metrics.novelty import novelty, outlines
from carla_ast.results.run_metrics import NEAR_MISS_TTC, SUCCESS_WINDOW, RunMetrics, Spread
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.support.sampling import EvenSample

_MOST_VALUES, _MOST_PATHS = 100_000, 4_000


class Gauges:
    def __init__(self, world: World) -> None:
        self._world = world
        self._episodes = self._near_misses = 0
        self._samples: dict[str, EvenSample] = defaultdict(lambda: EvenSample(_MOST_VALUES))
        self._paths, self._success_rates = EvenSample(_MOST_PATHS), EvenSample(_MOST_VALUES)
        self._window = np.zeros(0, dtype=bool)

    def add(self, results: Results) -> tuple[Array, Array]:
        """Returns the rows of the near misses, and the least time to collision in each."""
        world, episodes = self._world, results.episodes
        last = np.arange(episodes.size), episodes.steps
        ttc = time_to_collision(world, episodes)
        least = ttc.min(axis=1)
        # An episode that ended while the danger lasted may have been about to end in contact.
        near = (least < NEAR_MISS_TTC) & (ttc[last] >= NEAR_MISS_TTC) & (episodes.endings != Ending.PLANNER_FAULT)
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
        return np.flatnonzero(near), least[near]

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
