"""Where trials are played."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from carla_ast.episodes import Episodes
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play


class Played(NamedTuple):
    episodes: Episodes
    faults: dict[int, str]  # by row: how the planner failed


class Runner(Protocol):
    def play(self, trials: Trials) -> Iterator[Played]:
        """The trials' episodes, in order, a chunk at a time. Before an error it yields what was in flight."""

    def close(self) -> None: ...


class LocalRunner:
    def __init__(self, setup: Setup) -> None:
        self._simulator = setup.open()

    def play(self, trials: Trials) -> Iterator[Played]:
        simulator = self._simulator
        for chunk in trials.in_chunks(simulator.capacity):
            earlier = simulator.episodes
            try:
                play(simulator, chunk)
            finally:
                if simulator.episodes is not earlier:
                    yield Played(simulator.episodes, dict(simulator.driver.faults))

    def close(self) -> None:
        self._simulator.close()


def open_runner(setup: Setup, workers: int) -> Runner:
    return LocalRunner(setup)
