"""Workers as one runner. Each has a copy of the planner, and a thread here that mostly waits for it."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple, Protocol

from carla_ast.episodes import Ending, Episodes
from carla_ast.execution.ledger import Ledger
from carla_ast.execution.runner import Played, Runner
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials

_CHUNK_SECONDS = 0.25  # so that a slow planner plays one episode at a time, and no worker is left waiting long
_RISK = 4  # a chunk is at most this many times smaller than the run of episodes since the last loss


class Worker(Runner, Protocol):
    capacity: int

    def interrupt(self) -> None:
        """From another thread: make `play` end soon."""


class Delivery(NamedTuple):
    played: Played
    seconds: float
    error: BaseException | None


class Pool:
    def __init__(self, world: World, open_worker: Callable[[], Worker], count: int) -> None:
        self._world, self._threads = world, ThreadPoolExecutor(count)
        self._workers: list[Worker] = []
        self._busy: dict[Future[Delivery], tuple[tuple[Worker, Trials], slice]] = {}
        self._episode_seconds, self._unbroken = math.inf, 0  # seconds for an episode; episodes since the last loss
        try:
            for opening in [self._threads.submit(lambda: self._workers.append(open_worker())) for _ in range(count)]:
                opening.result()
        except BaseException:
            self.close()
            raise
        self.deterministic = self._workers[0].deterministic

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        ledger = Ledger(trials.longest(self._world), budget)
        # An adversary may keep notes on its batch, so each worker gets its own, unless it cannot be copied.
        idle = [(self._workers[0], trials)]
        # One that cannot waits on a service, which answers a whole batch at once.
        if not (tied := getattr(trials.adversary, "in_process", False)):
            others = self._workers[1 : len(trials)]
            idle += [(worker, replace(trials, adversary=copy.deepcopy(trials.adversary))) for worker in others]
        busy = self._busy
        error: BaseException | None = None
        try:
            while True:
                while idle and not error and (claimed := ledger.claim(self._chunk_size(ledger.fresh, tied))):
                    worker, own = seat = idle.pop()
                    busy[self._threads.submit(self._attempt, worker, own[claimed])] = seat, claimed
                if not busy:
                    break
                yield from ledger.ready()
                try:
                    finished = wait(busy, return_when=FIRST_COMPLETED).done
                except KeyboardInterrupt as interrupt:
                    finished, error = set(), interrupt
                    self._interrupt()
                for future in finished:
                    (seat, claimed), delivery = busy.pop(future), future.result()
                    self._note(delivery, lost=ledger.settle(claimed, delivery.played))
                    idle.append(seat)
                    error = error or delivery.error
        finally:
            self._call_off()
        ledger.abandon_lost()
        yield from ledger.ready()
        if error:
            raise error

    def close(self) -> None:
        self._call_off()
        self._threads.shutdown()
        with ThreadPoolExecutor(len(self._workers) or 1) as threads:
            list(threads.map(lambda worker: worker.close(), self._workers))

    def _attempt(self, worker: Worker, trials: Trials) -> Delivery:
        began, played, error = time.monotonic(), None, None
        try:
            for chunk in worker.play(trials):
                played = chunk
        except Exception as raised:
            error = raised
        return Delivery(played or Played(unplayed(self._world, trials), {}), time.monotonic() - began, error)

    def _chunk_size(self, fresh: int, tied: bool) -> int:
        if tied:
            return self._workers[0].capacity
        share = fresh if len(self._workers) == 1 else math.ceil(fresh / (2 * len(self._workers)))
        return max(
            1,
            int(min(self._workers[0].capacity, _CHUNK_SECONDS / self._episode_seconds, self._unbroken / _RISK, share)),
        )

    def _note(self, delivery: Delivery, lost: bool) -> None:
        size = delivery.played.episodes.size
        self._episode_seconds, self._unbroken = max(delivery.seconds, 1e-9) / size, 0 if lost else self._unbroken + size

    def _call_off(self) -> None:
        if self._busy:
            self._interrupt()
            wait(self._busy)
            self._busy.clear()

    def _interrupt(self) -> None:
        for worker in self._workers:
            worker.interrupt()


def unplayed(world: World, trials: Trials) -> Episodes:
    """Records that stand for trials of which nothing came back."""
    episodes = Episodes.blank(len(trials), world.horizon, world.actors)
    episodes.starts[:], episodes.seeds[:], episodes.endings[:] = trials.starts, trials.seeds, Ending.ABANDONED
    episodes.horizons[:] = trials.longest(world)
    return episodes
