"""Where trials are played."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from carla_ast.episodes import Episodes
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.sut.watchdog import watching


class Played(NamedTuple):
    episodes: Episodes
    faults: dict[int, str]  # by row: how the planner failed
    reruns: int = 0  # episodes among these that were played again, since their planner or worker was lost


class Runner(Protocol):
    deterministic: bool  # as the planner says of itself

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        """The trials' episodes, in order, a chunk at a time. Before an error it yields what was in flight.

        `budget` is the most calls to the planner. It covers every trial at its longest, so only a runner that plays
        episodes again can run out, and that one leaves out the last trials.
        """

    def close(self) -> None: ...


class LocalRunner:
    def __init__(self, setup: Setup, isolated: bool = False, timeout: float | None = None) -> None:
        """`timeout` is for each call to a planner that stays in this process."""
        self._simulator, self._timeout = setup.open(isolated), timeout
        self.capacity, self.deterministic = self._simulator.capacity, self._simulator.driver.traits.deterministic

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        simulator = self._simulator
        for chunk in trials.in_chunks(simulator.capacity):
            earlier = simulator.episodes
            try:
                with watching(self._timeout):
                    play(simulator, chunk)
            finally:
                if simulator.episodes is not earlier:
                    yield Played(simulator.episodes, dict(simulator.driver.faults))

    def interrupt(self) -> None:
        self._simulator.driver.interrupt()

    def close(self) -> None:
        self._simulator.close()
