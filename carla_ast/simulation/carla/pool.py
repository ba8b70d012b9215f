"""Several CARLA servers as one. Each has a copy of the planner and a thread, which mostly waits for its server."""

import contextlib
import logging
import math
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from carla_ast.errors import SimulatorError
from carla_ast.search.runner import Played
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play

from .link import DEFAULT_SERVER, SpawnError, parse_servers
from .simulator import CarlaSimulator

Job = TypeVar("Job")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class ServerPool:
    """A Runner over the servers in `setup.simulator_args`. A lost server's episode is played again on another."""

    def __init__(self, setup: Setup) -> None:
        servers = parse_servers(setup.simulator_args.get("server", DEFAULT_SERVER))
        self._horizon = setup.world.horizon
        self._threads = ThreadPoolExecutor(len(servers))
        self._idle: queue.SimpleQueue[CarlaSimulator | SimulatorError] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._alive = len(servers)
        self.simulators: list[CarlaSimulator] = []

        def open_one(server: object) -> None:
            own = replace(setup, simulator_args={**setup.simulator_args, "server": str(server)})
            simulator = cast(CarlaSimulator, own.open())
            self.simulators.append(simulator)
            self._idle.put(simulator)

        try:
            list(self._spread(open_one, servers))
        except BaseException:
            self.close()
            raise

    def map(self, work: Callable[[CarlaSimulator, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The result of each job, in order."""
        return self._spread(lambda job: self._on_any_server(work, job), jobs)

    def _spread(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        return map(work, jobs) if self._alive == 1 else self._threads.map(work, jobs)

    def _on_any_server(self, work: Callable[[CarlaSimulator, Job], Result], job: Job) -> Result:
        while True:
            simulator = self._idle.get()
            if isinstance(simulator, SimulatorError):  # the last server's, passed on to all who wait
                self._idle.put(simulator)
                raise simulator
            try:
                result = work(simulator, job)
            except BaseException as error:
                if not isinstance(error, SimulatorError) or isinstance(error, SpawnError) or simulator.called_off:
                    self._idle.put(simulator)
                    raise
                self._lose(error)
            else:
                self._idle.put(simulator)
                return result

    def _lose(self, error: SimulatorError) -> None:
        with self._lock:
            self._alive -= 1
            if self._alive:
                _log.warning("%s\nGoing on with the other servers.", error)
            else:
                self._idle.put(error)

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        """Calls spent on a lost server count too, so a second try is cut short where `budget` has no room for it."""
        longest = np.full(len(trials), self._horizon)
        if trials.horizons is not None:
            longest = np.clip(trials.horizons, 1, longest)
        wasted, spare = np.zeros(len(trials), dtype=int), budget - longest.sum()

        def play_one(simulator: CarlaSimulator, row: int) -> Played:
            nonlocal spare
            with self._lock:
                borrowed = int(min(spare, wasted[row]))
                spare -= borrowed
            allowed = max(1, longest[row] - wasted[row] + borrowed)
            try:
                episodes = play(simulator, replace(trials[row : row + 1], horizons=np.array([allowed])))
            except SimulatorError:
                wasted[row] += simulator.episodes.calls[0]
                raise
            with self._lock:
                spare += allowed - episodes.calls[0]
            episodes.calls[0] += wasted[row]
            return Played(episodes, dict(simulator.driver.faults))

        return self.map(play_one, range(len(trials)))

    def close(self) -> None:
        for simulator in self.simulators:
            simulator.called_off = True
        self._threads.shutdown(cancel_futures=True)
        with contextlib.ExitStack() as each:
            for simulator in self.simulators:
                each.callback(simulator.close)
