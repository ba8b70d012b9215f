"""Planners in a process of their own, which is started again when it crashes or hangs."""

import signal
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carla_ast.errors import PlannerError
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.sut.child import BrokenError, Child
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import Killed, Lost
from carla_ast.sut.driver import Driver

START_PATIENCE = 3  # times the step's time-out, to start or reset
_MOST_STARTS = 25  # in a row, of a planner that is killed as it starts


class ProcessDriver(Driver):
    capacity = 64

    def __init__(self, world: World, name: str, command: Sequence[str], timeout: float, log: Path | None) -> None:
        super().__init__(world)
        self._name, self._command, self._log = name, command, log
        self._timeout, self._start_timeout = timeout, START_PATIENCE * timeout
        self._known: set[int] = set()  # the slots whose episodes began in the present process
        self._loss: Lost | None = None  # of the latest process, until another is started
        self._forgotten = Lost()  # the fault of the other slots
        self._start()

    def interrupt(self) -> None:
        self._child.signal(signal.SIGKILL)

    def close(self) -> None:
        self._child.close()

    def _launch(self) -> Child:
        return Child(self._command, self._log)

    @abstractmethod
    def _greet(self) -> None:
        """The first exchange with a new process."""

    @abstractmethod
    def _begin(self, slots: Array, seeds: Array) -> None:
        """`_reset`, for as long as the process lives."""

    @abstractmethod
    def _ask(self, seen: Observations) -> Array:
        """`_decide`, for as long as the process lives."""

    def _reset(self, slots: Array, seeds: Array) -> None:
        if self._loss:
            self._start()
        self._known.update(slots.tolist())
        try:
            self._begin(slots, seeds)
        except BrokenError as error:
            self._lose(slots, error.fault)

    def _decide(self, seen: Observations) -> Array:
        try:
            if self._known.issuperset(seen.slots.tolist()):
                return self._ask(seen)
            self.faults |= dict.fromkeys(seen.slots.tolist(), self._forgotten)
        except BrokenError as error:
            self._lose(seen.slots, error.fault)
        return np.zeros((len(seen.slots), 2))

    def _lose(self, slots: Array, fault: Lost) -> None:
        self._known, self.plans = set(), {}
        self._loss = self._forgotten = fault
        self.faults |= dict.fromkeys(slots.tolist(), fault)

    def _start(self) -> None:
        for attempt in range(1, _MOST_STARTS + 1):
            self._child = self._launch()
            try:
                self._greet()
            except BrokenError as error:
                if not isinstance(error.fault, Killed) or attempt == _MOST_STARTS:
                    raise PlannerError(f"The planner {self._name} failed to start:\n{error.fault}") from None
            except BaseException:
                self._child.close(grace=0.0)
                raise
            else:
                self._loss = None
                return
