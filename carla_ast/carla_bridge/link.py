"""Our end of the process that holds CARLA's client. Whatever goes wrong there arrives as one of our errors."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from carla_ast.errors import InputError, PlannerError, SimulatorError
from carla_ast.support.carla_python import carla_python, how_to_get_client
from carla_ast.support.child import ChildLost

from .plan import LOADING_PATIENCE, Address
from .remote import RemoteError, RemoteObject

DEFAULT_HOST, DEFAULT_PORT, DEFAULT_TIMEOUT = "127.0.0.1", 2000, 20.0
DEFAULT_SERVER = f"{DEFAULT_HOST}:{DEFAULT_PORT}"
_RESCUE_TIMEOUT = 5.0


class SpawnError(SimulatorError):
    """An actor could not be put at its start. The server is still fit for other episodes."""


def chosen_servers(host: str | None, port: int | None, servers: Sequence[str] | None = None) -> list[str]:
    if servers and (host is not None or port is not None):
        raise InputError("Give --server, or --host and --port, not both.")
    one = f"{host or DEFAULT_HOST}:{DEFAULT_PORT if port is None else port}"
    return [str(address) for address in parse_servers(servers or one)]


def parse_servers(servers: str | Sequence[str]) -> list[Address]:
    """From HOST or HOST:PORT, in a list or with commas between."""
    text = ",".join(map(str, servers)) if isinstance(servers, list | tuple) else str(servers)
    addresses = [_parse_address(part) for part in text.replace(",", " ").split()]
    if not addresses or len(set(addresses)) < len(addresses):
        raise InputError(f"Give each CARLA server once, as HOST:PORT, not {text!r}.")
    return addresses


def _parse_address(text: str) -> Address:
    match = re.fullmatch(r"([\w.-]+)(?::([0-9]{1,5}))?", text, re.ASCII)
    if not match or match[1].isdigit() or not 0 < int(match[2] or DEFAULT_PORT) < 65536:
        raise InputError(f"A CARLA server is HOST or HOST:PORT, with a port from 1 to 65535, not {text!r}.")
    host = match[1].lower()
    return Address(DEFAULT_HOST if host == "localhost" else host, int(match[2] or DEFAULT_PORT))


class Link:
    def __init__(self, address: Address, timeout: float) -> None:
        if not (isinstance(timeout, int | float) and 0 < timeout <= 3600):
            raise InputError(f"The time-out must be above 0 and at most 3600 s, not {timeout}.")
        self.address, self.timeout = address, float(timeout)
        # CARLA's own time-outs come first. This one is for a client that hangs.
        self._patience = 60 + 3 * LOADING_PATIENCE * timeout
        self._session: RemoteObject | None = _new_session()
        self._found_settings = None
        try:
            self.version, self._found_settings = self.call("connect", self.address, self.timeout)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        """A fault of the server or its client closes the link."""
        return self._session is not None

    def call(self, method: str, *arguments: Any) -> Any:
        where = f"CARLA at {self.address}"
        if self._session is None:
            raise SimulatorError(f"{where}: the connection is closed.")
        try:
            return self._session.call(method, *arguments, timeout=self._patience)
        except RemoteError as error:
            if error.kind == "DriverFault":
                raise PlannerError(f"The planner in CARLA failed: {error}") from None
            if error.kind == "SpawnBlocked":
                raise SpawnError(f"{where}: {error}") from None
            self.close()
            if error.kind == "ModuleNotFoundError":
                lacking = f"CARLA's client cannot start under {carla_python()}: {error}."
                raise SimulatorError(f"{lacking} {how_to_get_client()}") from None
            raise SimulatorError(f"{where}: {error if error.kind == 'CarlaFault' else error.trace}") from None
        except ChildLost as error:
            self.close()
            raise SimulatorError(f"{where}: its client {error}") from None

    def close(self) -> None:
        """Remove our actors and restore the server's settings."""
        session, self._session = self._session, None
        if session is None:
            return
        try:
            session.call("close", timeout=self._patience)
        except (ChildLost, RemoteError):
            self._rescue()
        finally:
            session.close(self._patience)

    def _rescue(self) -> None:
        if self._found_settings is None:
            return
        session = _new_session()
        with contextlib.suppress(ChildLost, RemoteError):  # the server has gone too
            session.call("connect", self.address, min(self.timeout, _RESCUE_TIMEOUT), timeout=self._patience)
            session.call("reset", self._found_settings, timeout=self._patience)
        session.close(self._patience)


def _new_session() -> RemoteObject:
    return RemoteObject(f"{__package__}.session", "ClientSession", carla_python())
