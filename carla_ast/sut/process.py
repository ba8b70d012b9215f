"""Planners in a process of their own, which is started again when it crashes or hangs."""

import functools
import os
import signal
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carla_ast.errors import InputError, PlannerError
from carla_ast.masking import mask
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.support.child import Child, ChildHung, ChildLost
from carla_ast.support.text import visible
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import Hung, Killed, Lost
from carla_ast.sut.driver import Driver
from carla_ast.sut.log import append_to_log

START_PATIENCE = 3  # times the step's time-out, to start or reset
_MOST_STARTS = 25  # in a row, of a planner that is killed as it starts
_DUMP_SECONDS = 0.5  # for a Python planner that hangs to print where it is
_TAIL_LINES = 30
# What a Python planner's crash dump says of us
_OUR_LINES = (f'  File "{Path(__file__).parent}{os.sep}', '  File "<string>"', "Extension modules:")
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGKILL, 128 + signal.SIGTERM)  # a shell adds 128


class RubbishError(ChildLost):
    """The planner wrote what has no place in the exchange. The message is a whole sentence."""


class ProcessDriver(Driver):
    capacity = 64
    _environment: Mapping[str, str] | None = None  # ours, unless given

    def __init__(self, world: World, name: str, command: Sequence[str], timeout: float, log: Path | None) -> None:
        super().__init__(world)
        self._name, self._command, self._log = visible(name), command, log
        self._timeout, self._start_timeout = timeout, START_PATIENCE * timeout
        self._known: set[int] = set()  # the slots whose episodes began in the present process
        self._loss: Lost | None = None  # of the latest process, until another is started
        self._forgotten = Lost()  # the fault of the other slots
        self._start()

    def interrupt(self) -> None:
        self._child.signal(signal.SIGKILL)

    def close(self) -> None:
        self._child.close()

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
        except ChildLost as error:
            self._lose(slots, self._end(error))

    def _decide(self, seen: Observations) -> Array:
        try:
            if self._known.issuperset(seen.slots.tolist()):
                return self._ask(seen)
            self.faults |= dict.fromkeys(seen.slots.tolist(), self._forgotten)
        except ChildLost as error:
            self._lose(seen.slots, self._end(error))
        return np.zeros((len(seen.slots), 2))

    def _lose(self, slots: Array, fault: Lost) -> None:
        self._known, self.plans = set(), {}
        self._loss = self._forgotten = fault
        self.faults |= dict.fromkeys(slots.tolist(), fault)

    def _end(self, error: ChildLost) -> Lost:
        """Ends the process. The fault is its last output, and then the cause."""
        kind, cause = Killed if error.status in _KILLED else Lost, f"The planner's process {error}."
        if isinstance(error, RubbishError):
            cause = str(error)
        elif isinstance(error, ChildHung):
            kind, cause = Hung, f"The planner {error}.{self._hint_on_silence()}"
            self._child.signal(signal.SIGUSR1)
            self._child.wait(_DUMP_SECONDS)
        self._child.close(grace=0.0)
        if self._log:
            append_to_log(self._log, f"[carla-ast] {mask(cause)}\n")
        tail = [line for line in self._child.last_words.splitlines() if not line.startswith(_OUR_LINES)]
        return kind("\n".join([*tail[-_TAIL_LINES:], cause]))

    def _hint_on_silence(self) -> str:
        return ""

    def _start(self, reusing: bool = False) -> None:
        for attempt in range(1, _MOST_STARTS + 1):
            if attempt > 1 or not reusing:
                self._child = self._launch()
            try:
                self._greet()
            except ChildLost as error:
                if not isinstance(fault := self._end(error), Killed) or attempt == _MOST_STARTS:
                    raise PlannerError(f"The planner {self._name} failed to start:\n{fault}") from None
            except BaseException:
                self._child.close(grace=0.0)
                raise
            else:
                self._loss = None
                return

    def _launch(self) -> Child:
        try:
            echo = functools.partial(append_to_log, self._log)
            return Child(self._command, dies_with_us=True, echo=echo, environment=self._environment)
        except OSError as error:
            program = visible(self._command[0])
            hint = f" Did you mean ./{program}?" if "/" not in program and Path(program).is_file() else ""
            raise InputError(f"Cannot start the planner {program}: {error.strerror}.{hint}") from None
