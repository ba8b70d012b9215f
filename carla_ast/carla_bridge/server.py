"""A connection to a CARLA server: its version, its world, its ticks, and its settings put back afterwards."""

import re
import socket
import time
from collections.abc import Callable
from typing import Any

import carla

from carla_ast.support.carla_python import how_to_get_client

from . import frames
from .ground import Ground
from .plan import LOADING_PATIENCE, Address, CarlaFault, CarlaMap

SUPPORTED = ("0.9.15", "0.9.16")
# What we change, or what would spoil an episode if another user had changed it.
SETTINGS = (
    "synchronous_mode",
    "fixed_delta_seconds",
    "no_rendering_mode",
    "substepping",
    "max_substep_delta_time",
    "max_substeps",
)
PARTING_WAIT = 0.3  # s
PROBE_EVERY, PROBE_REACH = 10, 3.0  # points of the route; m above and below it


def check_versions(server: str, client: str) -> None:
    """Unlike versions abort the client at its first frame. A build from source names a commit, and is let through."""
    ours, theirs = (match and match[0] for match in (re.match(r"\d+\.\d+\.\d+", text) for text in (client, server)))
    if theirs is None:
        return
    if theirs.startswith("0.10."):
        raise CarlaFault(
            f"it runs CARLA {server}, whose walkers move at about 5% of the commanded speed and which cannot load "
            f"OpenDRIVE. Use {' or '.join(SUPPORTED)}."
        )
    if theirs not in SUPPORTED:
        raise CarlaFault(f"it runs CARLA {server}. Use {' or '.join(SUPPORTED)}.")
    if ours not in (None, theirs):
        raise CarlaFault(f"it runs CARLA {server}, but the client here is {client}. {how_to_get_client(theirs)}")


class Server:
    def __init__(self, address: Address, timeout: float) -> None:
        try:
            socket.create_connection(address, timeout).close()  # CARLA's client would wait out its time-out
        except (OSError, UnicodeError) as error:
            raise CarlaFault(
                f"no server answers ({error}). Start one with launch/carla, or give its address."
            ) from None
        self.timeout = timeout
        self.client = carla.Client(*address, worker_threads=2)
        self.client.set_timeout(timeout)
        self.version = self.client.get_server_version()
        check_versions(self.version, self.client.get_client_version())
        self.world = self.client.get_world()
        self.settings = self.world.get_settings()
        self.found_settings = {name: getattr(self.settings, name) for name in SETTINGS}
        self._probes: list[carla.Location] = []

    def load(self, road: CarlaMap, tick: float, rendering: bool) -> None:
        if road.town:
            towns = sorted({name.rpartition("/")[2] for name in self.client.get_available_maps()})
            if road.town not in towns:
                raise CarlaFault(f"it has no map '{road.town}'. It has: {', '.join(towns)}.")
            self._enter(self.client.load_world, road.town)
        else:
            mesh = carla.OpendriveGenerationParameters()
            mesh.wall_height, mesh.max_road_length, mesh.enable_pedestrian_navigation = 0.0, 500.0, False
            self._enter(self.client.generate_opendrive_world, road.opendrive, mesh)
            self._probes = [frames.to_location(x, y, z + PROBE_REACH) for x, y, z in road.route[1:-1:PROBE_EVERY]]
        self.apply_settings(dict(zip(SETTINGS, (True, tick, not rendering, True, 0.01, 10), strict=True)))
        self.world.tick()
        self.ground = Ground(self.world.get_map(), road.route)
        self._await_ground()
        self._make_lights_green()

    def reload(self) -> None:
        self._enter(self.client.reload_world)
        self._await_ground()
        self._make_lights_green()

    def _enter(self, load: Any, *arguments: Any) -> None:
        self.client.set_timeout(LOADING_PATIENCE * self.timeout)
        self.world = load(*arguments, reset_settings=False)
        self.client.set_timeout(self.timeout)

    def _await_ground(self) -> None:
        """CARLA makes a generated road solid in the background, and whatever is spawned before then falls through."""
        missing, deadline = self._probes, time.monotonic() + self.timeout
        while missing := [probe for probe in missing if not self.world.ground_projection(probe, 2 * PROBE_REACH)]:
            if time.monotonic() > deadline:  # a hole in the map, not worth waiting for again
                self._probes = [probe for probe in self._probes if probe not in missing]
                return
            self.world.tick()

    def _make_lights_green(self) -> None:
        """Scenarios know no traffic lights, so none may stop a planner that obeys them."""
        self.world.freeze_all_traffic_lights(True)
        for light in self.world.get_actors().filter("traffic.traffic_light"):
            light.set_state(carla.TrafficLightState.Green)

    def apply_settings(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            setattr(self.settings, name, value)
        self.world.apply_settings(self.settings)

    def tick(self, commands: list[Any], is_excused: Callable[[int], bool] = lambda _: False) -> carla.WorldSnapshot:
        """`is_excused` says of an actor's id whether it may refuse its command."""
        for command, response in zip(commands, self.client.apply_batch_sync(commands), strict=True):
            if response.has_error() and not is_excused(command.actor_id):
                raise CarlaFault(f"it refused a command: {response.error}")
        self.world.tick()
        return self.world.get_snapshot()

    def restore(self) -> None:
        self.world.freeze_all_traffic_lights(False)
        self.apply_settings(self.found_settings)

    def reset(self, settings: dict[str, Any]) -> None:
        """Put things right when we no longer know what we spawned: a reloaded world has no actors."""
        self.apply_settings(settings)
        self._enter(self.client.reload_world)

    def leave_reset(self) -> None:
        """Leave the same two requests with a server that is not answering, for when it wakes."""
        self.client.set_timeout(PARTING_WAIT)
        for request in (lambda: self.apply_settings(self.found_settings), lambda: self.client.reload_world(False)):
            try:
                request()
            except RuntimeError:
                continue
