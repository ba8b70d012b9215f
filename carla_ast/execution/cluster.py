"""Workers on a Ray cluster. Each is an actor that plays whole episodes, with the planner in a process beside it."""

import contextlib
import logging
import math
import os
import signal
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from carla_ast.errors import CarlaAstError, InputError, SimulatorError
from carla_ast.execution.ledger import Unreachable
from carla_ast.execution.pool import Pool, unplayed
from carla_ast.execution.runner import LocalRunner, Played
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials
from carla_ast.sut.log import append_to_log

try:
    import ray
except ImportError:
    raise InputError("--ray needs Ray: pip install ray.") from None

_CONNECT_SECONDS, _PLACEMENT_SECONDS = 5, 120
# A worker that Ray's memory monitor has killed is reported by an error of its own.
_LOST = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)


def open_cluster(setup: Setup, workers: int, address: str) -> Pool:
    """Joins the cluster at `address`, unless this process has joined one. It never starts one."""
    try:
        if not ray.is_initialized():
            _join(address)
        if workers > (cpus := ray.cluster_resources().get("CPU", 0)):
            raise InputError(f"--workers is {workers}, but the Ray cluster has {cpus:.0f} CPUs, and each takes one.")
        return Pool(setup.world, lambda: RayWorker(setup), workers)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise SimulatorError(f"Cannot start workers on the Ray cluster at {address}: {error}") from None


def _join(address: str) -> None:
    _check_listening(address)
    on_termination = signal.getsignal(signal.SIGTERM)
    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    if signal.getsignal(signal.SIGTERM) != on_termination:  # Ray's own handler exits without saving the run
        signal.signal(signal.SIGTERM, on_termination)


def _check_listening(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        place = parts.hostname, parts.port
    except ValueError:
        place = None, None
    if place[0] is None or place[1] is None:
        raise InputError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not {address!r}.")
    try:
        socket.create_connection((place[0], place[1]), _CONNECT_SECONDS).close()
    except OSError as error:
        raise SimulatorError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None


class RemoteRunner:
    """The actor. It hands back our own errors, which Ray would wrap, and what the planner has logged since."""

    def call(self, task: tuple[Setup, str] | Trials | None) -> tuple[Any, bytes]:
        """Opens a setup in a folder, plays trials, or closes."""
        result: Any = None
        try:
            if isinstance(task, tuple):
                result = self._open(*task)
            elif task is None:
                self._runner.close()
            else:
                result = list(self._runner.play(task))
        except CarlaAstError as error:
            result = error
        return result, self._log.read()

    def _open(self, setup: Setup, folder: str) -> tuple[int, bool]:
        with contextlib.suppress(OSError):  # relative paths hold where the folder is shared
            os.chdir(folder)
        self._log = tempfile.NamedTemporaryFile("rb")  # noqa: SIM115 - for as long as the actor lives
        self._runner = LocalRunner(replace(setup, log=Path(self._log.name)), isolated=True)
        return self._runner.capacity, self._runner.deterministic


class RayWorker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._actor: Any = None
        self._here: LocalRunner | None = None
        self._start()

    def play(self, trials: Trials, budget: float = math.inf) -> Iterator[Played]:
        if getattr(trials.adversary, "in_process", False):
            self._here = self._here or LocalRunner(self._setup, isolated=True)
            yield from self._here.play(trials)
            return
        episodes = unplayed(self._setup.world, trials)
        try:
            if self._actor is None:
                self._start()
            episodes.calls[:] = episodes.horizons  # a lost worker cannot say how far it came
            yield from self._call(trials)
        except _LOST as error:
            self._actor = None
            yield Played(episodes, dict.fromkeys(range(len(trials)), Unreachable(error)))

    def interrupt(self) -> None:
        if actor := self._actor:
            self._actor = None
            ray.kill(actor)

    def close(self) -> None:
        if self._here:
            self._here.close()
        if self._actor:
            with contextlib.suppress(*_LOST):
                self._call(None)
        self.interrupt()

    def _start(self) -> None:
        self._actor = ray.remote(RemoteRunner).options(num_cpus=1).remote()
        try:
            self.capacity, self.deterministic = self._call((self._setup, os.getcwd()), _PLACEMENT_SECONDS)
        except ray.exceptions.GetTimeoutError:
            self.interrupt()
            raise SimulatorError(
                f"The Ray cluster had no free CPU for a worker in {_PLACEMENT_SECONDS} s. Give fewer --workers."
            ) from None

    def _call(self, task: Any, timeout: float | None = None) -> Any:
        if (actor := self._actor) is None:
            raise ray.exceptions.RayActorError
        result, logged = ray.get(actor.call.remote(task), timeout=timeout)
        append_to_log(self._setup.log, logged.decode(errors="surrogateescape"))
        if isinstance(result, CarlaAstError):
            raise result
        return result
