"""A user's Python planner, kept in a process of its own so that a crash or a hang costs only its episode."""

import pickle
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from carla_ast.errors import InputError
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import Request
from carla_ast.sut.host import Opening, framed
from carla_ast.sut.process import ProcessDriver
from carla_ast.sut.specs import PlannerSpec, describe_planner
from carla_ast.sut.views import Views

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import carla_ast.sut.host as h; h.serve()"


class HostedDriver(ProcessDriver):
    def __init__(self, world: World, sut: PlannerSpec, arguments: Mapping[str, Any], timeout: float, log: Path | None):
        name = describe_planner(sut)
        try:
            self._planner = cloudpickle.dumps((sut, dict(arguments)))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"The planner {name} cannot be sent to a worker ({error}). Name its file.") from None
        self._episode_seconds = {True: 0.0, False: 0.0}  # for one episode in the latest step, and the latest reset
        super().__init__(world, name, [sys.executable, "-u", "-c", _PROGRAM, *map(str, sys.path)], timeout, log)

    def move_to(self, world: World) -> None:
        """Build the planner afresh for another world, in the same process, since its imports may take seconds."""
        self.world = world
        self._start(reusing=not self._loss)

    def _greet(self) -> None:
        self._warm = False
        opening = Opening(self._name, self._planner, Views(self.world))
        answer = self._exchange(framed(opening), self._start_timeout)
        if isinstance(answer, Exception):
            raise answer
        self.traits = answer

    def _begin(self, slots: Array, seeds: Array) -> None:
        self._relay((slots, seeds), len(slots), stepping=False)

    def _ask(self, seen: Observations) -> Array:
        controls = self._relay(seen, len(seen.slots), stepping=True)
        self._warm = True
        return controls

    def _relay(self, request: Request, count: int, stepping: bool) -> Array:
        timeout = self._timeout if stepping and self._warm else self._start_timeout
        began = time.monotonic()
        reply = self._exchange(framed(request), timeout + 2 * (count - 1) * self._episode_seconds[stepping])
        self._episode_seconds[stepping] = (time.monotonic() - began) / max(count, 1)
        return self._accept(reply)

    def _exchange(self, message: bytes, patience: float) -> Any:
        self._child.send(message)
        return self._child.receive_object(patience)
