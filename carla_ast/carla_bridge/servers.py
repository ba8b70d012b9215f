"""Several CARLA servers as one, each with its own copy of the planner. When one is lost, the others carry on."""

import contextlib
import logging
import math
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar, cast

from carla_ast.carla_bridge.link import parse_servers
from carla_ast.carla_bridge.plan import Address
from carla_ast.carla_bridge.simulator import CarlaSimulator, Options
from carla_ast.episodes import Ending
from carla_ast.errors import SimulatorError
from carla_ast.execution.ledger import Unreachable
from carla_ast.execution.pool import Pool
from carla_ast.execution.runner import Played
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.support.strict import validated

Job = TypeVar("Job")

_log = logging.getLogger(__name__)


class ServerLost(SimulatorError):
    """But others are left."""


class Servers:
    """Those in `setup.simulator_args`, each lent to one thread at a time."""

    def __init__(self, setup: Setup) -> None:
        options = validated(Options, dict(setup.simulator_args), "--simulator-arg")
        addresses = parse_servers(options.server)
        self.simulators: list[CarlaSimulator] = []
        self._alive = len(addresses)
        self._idle: queue.SimpleQueue[CarlaSimulator | SimulatorError] = queue.SimpleQueue()
        self._threads, self._lock = ThreadPoolExecutor(len(addresses)), threading.Lock()

        def open_one(address: Address) -> None:
            own = replace(setup, simulator_args=options.model_dump() | {"server": str(address)})
            simulator = cast(CarlaSimulator, own.open(isolated=isinstance(setup.sut, str)))
            self.simulators.append(simulator)
            self._idle.put(simulator)

        try:
            list(self._threads.map(open_one, addresses))
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[CarlaSimulator]:
        simulator = self._idle.get()
        try:
            if isinstance(simulator, SimulatorError):  # the last server's, passed on to all who wait
                raise simulator
            yield simulator
        except SimulatorError as error:
            if isinstance(simulator, SimulatorError) or simulator.link.is_open:
                raise
            with self._lock:
                self._alive -= 1
                others = self._alive
            if not others:
                simulator = error
                raise
            _log.warning("%s\nGoing on with the other servers.", error)
            raise ServerLost(str(error)) from None
        finally:
            if isinstance(simulator, SimulatorError) or simulator.link.is_open:
                self._idle.put(simulator)

    def share(self, work: Callable[[CarlaSimulator, Job], None], jobs: Iterable[Job]) -> Iterator[None]:
        """Do each job on any server, and again on another if that one is lost. Yields once for each job."""

        def until_done(job: Job) -> None:
            while True:
                with contextlib.suppress(ServerLost), self.borrowed() as simulator:
                    return work(simulator, job)

        return self._threads.map(until_done, jobs)

    def interrupt(self) -> None:
        for simulator in self.simulators:
            simulator.called_off = True
            simulator.driver.interrupt()

    def stop(self) -> None:
        """Give up the shared jobs, and wait for those under way to end."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for simulator in self.simulators:
            simulator.called_off = True
        self._threads.shutdown()

    def close(self) -> None:
        self.stop()
        with self._lock, contextlib.ExitStack() as each:
            while self.simulators:
                each.callback(self.simulators.pop().close)


class ServerPool(Pool):
    """The Runner for CARLA."""

    def __init__(self, setup: Setup) -> None:
        servers = Servers(setup)
        self.simulators = servers.simulators  # for a method that steps one by hand
        super().__init__(setup.world, lambda: _AnyServer(servers), len(servers.simulators))


class Carla(CarlaSimulator):
    """What `--simulator carla` names: a search shares its episodes out among the servers."""

    runner = ServerPool


class _AnyServer:
    capacity = 1

    def __init__(self, servers: Servers) -> None:
        self._servers, self.deterministic = servers, servers.simulators[0].driver.traits.deterministic

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        played = None
        try:
            with self._servers.borrowed() as simulator:
                try:
                    play(simulator, trials)
                finally:
                    played = Played(simulator.episodes, dict(simulator.driver.faults))
        except ServerLost as error:
            assert played is not None
            played = played._replace(faults={0: Unreachable(error)})
        finally:
            if played is not None:
                played.episodes.endings[played.episodes.endings == Ending.RUNNING] = Ending.ABANDONED
                yield played

    def interrupt(self) -> None:
        self._servers.interrupt()

    def close(self) -> None:
        self._servers.close()
