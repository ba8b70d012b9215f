"""Planners that live in CARLA, as the stage sees them: each gives the ego's commands for a tick."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import Any

import carla

from carla_ast.support.child import ChildLost

from .actors import Actor
from .plan import LOADING_PATIENCE, Address, Agent, DriverFault
from .remote import RemoteError, RemoteObject
from .server import Server

Route = list[carla.Location]


class Hosted:
    """An agent in a process and an environment of its own, with its own client. We remain the one who ticks."""

    def __init__(self, agent: Agent, server: Server, address: Address) -> None:
        assert agent.source is not None
        self.server = server
        search_path = os.pathsep.join(filter(None, [*agent.python_path, os.environ.get("PYTHONPATH")]))
        with _blamed():
            self.agent = RemoteObject(agent.source, agent.name, agent.python, os.environ | {"PYTHONPATH": search_path})
        try:
            self._call("connect", *address, server.timeout, server.version, agent.options, patience=LOADING_PATIENCE)
        except BaseException:
            self.close()
            raise

    def prepare(self, ego: Actor, route: Route, speed_limit: float, seed: int) -> None:
        points = [(point.x, point.y, point.z) for point in route]
        self._call("prepare", self._frame(), ego.id, points, speed_limit, seed, patience=LOADING_PATIENCE)

    def take_over(self, ego: Actor) -> None:
        pass

    def commands(self, ego: Actor) -> list[Any]:
        return [carla.command.ApplyVehicleControl(ego.id, carla.VehicleControl(**self._call("act", self._frame())))]

    def finish(self) -> None:
        self._call("finish")

    def close(self) -> None:
        self.agent.close(timeout=1.0)

    def _frame(self) -> int:
        return self.server.world.get_snapshot().frame

    def _call(self, method: str, *arguments: Any, patience: int = 1) -> Any:
        try:
            with _blamed():
                return self.agent.call(method, *arguments, timeout=patience * self.server.timeout)
        except DriverFault:
            self.server.world.get_settings()  # raises if the server is the one at fault
            raise


@contextlib.contextmanager
def _blamed() -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        raise DriverFault(str(error) if error.kind == "SetupError" else f"it raised:\n{error.trace}") from None
    except ChildLost as error:
        raise DriverFault(f"its process {error}") from None
    except OSError as error:
        raise DriverFault(f"its Python could not be started: {error}") from None


class TrafficManagerDriver:
    """The Traffic Manager. It steps with the client that owns it, so that client is ours."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.manager: carla.TrafficManager | None = None

    def prepare(self, ego: Actor, route: Route, speed_limit: float, seed: int) -> None:
        # A port of its own, or it would join another user's Traffic Manager.
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.manager = self.server.client.get_trafficmanager(port)
        self.manager.set_synchronous_mode(True)
        self.manager.set_osm_mode(False)  # or it destroys a car that nears the end of a road
        self.manager.set_random_device_seed(seed)
        self.manager.auto_lane_change(ego.carla, False)
        self.manager.set_desired_speed(ego.carla, 3.6 * speed_limit)
        self.path = route[1:]

    def take_over(self, ego: Actor) -> None:
        assert self.manager is not None
        ego.carla.set_autopilot(True, self.manager.get_port())
        self.manager.set_path(ego.carla, self.path)

    def commands(self, ego: Actor) -> list[Any]:
        return []

    def finish(self) -> None:
        if self.manager is not None:
            self.manager.shut_down()
            self.manager = None

    def close(self) -> None:
        pass
