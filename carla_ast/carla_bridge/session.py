"""Episodes on one server. This object lives in the child process and knows nothing of planners or verdicts."""

import functools
import math
import queue
from collections.abc import Callable
from typing import Any, TypeVar, cast

import carla
import numpy as np

from .actors import Actor, Cast, box_of
from .drivers import Hosted, TrafficManagerDriver
from .dynamometer import measure_car, measure_walker
from .motion import Motion, between
from .plan import PICTURE_SIZE, Address, Agent, Build, CarlaFault, CarlaMap, DriverFault, Part, Tick
from .server import Server
from .tracking import CarResponse, CarTracker
from .walking import WalkerTracker

RUN_UP_TIME = 1.2

Method = TypeVar("Method", bound=Callable[..., Any])


def _minding_faults(method: Method) -> Method:
    @functools.wraps(method)
    def minded(session: "ClientSession", *arguments: Any) -> Any:
        try:
            return method(session, *arguments)
        except DriverFault:
            session.dismiss_driver()
            raise
        except RuntimeError as error:
            if "time-out" not in str(error):
                raise CarlaFault(f"{error}.") from None
            session.silent = True
            raise CarlaFault(
                "it stopped answering: it has died or stalled. If it wakes, it will find our requests to clear the "
                "world and restore its settings. If it is only slow, raise --timeout."
                if session.changed
                else "it accepts connections but does not answer. If it is CARLA and still starting, wait for it."
            ) from None

    return cast(Method, minded)


class ClientSession:
    server: Server

    def __init__(self) -> None:
        self.cast: Cast | None = None
        self.driver: Hosted | TrafficManagerDriver | None = None
        self.changed = self.silent = self.driver_lost = False

    @_minding_faults
    def connect(self, address: Address, timeout: float) -> tuple[str, dict[str, Any]]:
        """The server's version and the settings that it had."""
        self.address = address
        self.server = Server(address, timeout)
        return self.server.version, self.server.found_settings

    @_minding_faults
    def boxes(self, parts: list[Part]) -> list[tuple[float, float]]:
        """Each part's length and width, without touching the server's world or settings."""
        sizes = {name: box_of(self.server, name) for name in {part.blueprint for part in parts}}
        return [sizes[part.blueprint] for part in parts]

    @_minding_faults
    def load(self, road: CarlaMap, tick: float, rendering: bool, agent: Agent | None) -> None:
        self.changed = True
        self.server.load(road, tick, rendering)
        self.cast = Cast(self.server, tick)
        self.agent = agent
        self._start_driver()

    def _start_driver(self) -> None:
        if self.agent is not None:
            self.driver = (
                Hosted(self.agent, self.server, self.address)
                if self.agent.source
                else TrafficManagerDriver(self.server)
            )

    @_minding_faults
    def measure(self, parts: list[Part], place: Motion) -> list[Build]:
        """Try each blueprint out at `place`, and cast these parts in the episodes to come."""
        assert self.cast is not None
        builds: dict[str, Build] = {}
        for part in sorted(parts, key=lambda part: part.parked):
            if part.blueprint not in builds:
                (actor,) = self.cast.enter([part], [place])
                measure = measure_car if actor.is_car else measure_walker
                response = None if part.parked else measure(self.cast, actor, place)
                builds[part.blueprint] = Build(actor.length, actor.width, response)
                self.cast.leave()
        self.parts, self.builds = parts, [builds[part.blueprint] for part in parts]
        return self.builds

    @_minding_faults
    def begin(self, starts: list[Motion], speed_limit: float, seed: int, reload: bool, film: bool) -> Tick:
        """Spawn every actor anew and bring each to its start, at its speed."""
        assert self.cast is not None
        self._clear()
        if reload or self.driver_lost:
            self.server.reload()
        if self.driver_lost:
            self.driver_lost = False
            self._start_driver()
        self.actors = self.cast.enter(self.parts, starts)
        ego = self.actors[0]
        self.trackers = [
            None if part.parked or response is None else _tracker(response)
            for part, (_, _, response) in zip(self.parts, self.builds, strict=True)
        ]
        self.struck: list[tuple[int, int]] = []
        self.cast.attach("sensor.other.collision", ego, carla.Transform(), self._note_contact)
        self.pictures: queue.SimpleQueue[carla.Image] | None = queue.SimpleQueue() if film else None
        if self.pictures is not None:
            chase = carla.Transform(carla.Location(x=-8.0, z=4.0), carla.Rotation(pitch=-15.0))
            width, height = PICTURE_SIZE
            self.cast.attach(
                "sensor.camera.rgb", ego, chase, self.pictures.put, image_size_x=width, image_size_y=height
            )
        if self.driver:
            self.driver.prepare(ego, self.server.ground.route_from(starts[0]), speed_limit, seed)
        snapshot = self._run_up(starts)
        self.first_frame = snapshot.frame
        return self._observe(snapshot)

    def _run_up(self, starts: list[Motion]) -> carla.WorldSnapshot:
        assert self.cast is not None
        tick = self.cast.tick
        moving = [cue for cue in zip(self.actors, self.trackers, starts, strict=True) if cue[1]]
        gears = {actor: actor.gear_for(start.forward_speed) for actor, _, start in moving if actor.is_car}
        snapshot = self.server.tick([car.drive(0.0, 0.0, 0.0, gear) for car, gear in gears.items()])
        for left in reversed(range(round(RUN_UP_TIME / tick))):
            commands = []
            for actor, tracker, start in moving:
                # A car is given its speed, but a walker has to reach its own.
                actual = start if actor.is_car else actor.read(snapshot)._replace(x=start.x, y=start.y)
                commands += [*actor.arrive(start, tick), _control(actor, tracker, actual, start, start, tick)]
            if self.driver and not left:
                self.driver.take_over(self.actors[0])
            snapshot = self.server.tick(commands)
        return snapshot

    @_minding_faults
    def advance(self, now: list[Motion], then: list[Motion], ticks: int) -> list[Tick]:
        """Have each actor follow its wanted motion from `now` to `then`, with one batch of commands a tick."""
        assert self.cast is not None
        tick = self.cast.tick
        followers = [i for i, tracker in enumerate(self.trackers) if tracker and (i > 0 or not self.driver)]
        wanted, seen = list(now), []
        for done in range(1, ticks + 1):
            commands = self.driver.commands(self.actors[0]) if self.driver else []
            for i in followers:
                aim = between(now[i], then[i], done / ticks, ticks * tick)
                commands.append(_control(self.actors[i], self.trackers[i], self.motions[i], wanted[i], aim, tick))
                wanted[i] = aim
            seen.append(self._observe(self.server.tick(commands, self._may_be_run_over)))
        return seen

    def _may_be_run_over(self, identity: int) -> bool:
        """Such a walker takes no more commands, though its step has ticks to go."""
        places = {actor: motion[:2] for actor, motion in zip(self.actors, self.motions, strict=True)}
        return any(
            math.dist(places[walker], places[car]) < car.length
            for walker in self.actors
            for car in self.actors
            if walker.id == identity and car.is_car and not walker.is_car
        )

    def _observe(self, snapshot: carla.WorldSnapshot) -> Tick:
        self.motions = [actor.read(snapshot) for actor in self.actors]
        identities = [actor.id for actor in self.actors]
        struck = (other for frame, other in self.struck if frame > self.first_frame and other in identities)
        return Tick(self.motions, next(map(identities.index, struck), None), self._picture(snapshot.frame))

    def _note_contact(self, event: carla.CollisionEvent) -> None:
        self.struck.append((event.frame, event.other_actor.id))

    def _picture(self, frame: int) -> bytes | None:
        if self.pictures is None:
            return None
        import cv2

        try:
            while (image := self.pictures.get(timeout=self.server.timeout)).frame < frame:
                pass
        except queue.Empty:
            raise CarlaFault(
                "its camera sent no picture. A server started with -nullrhi has none: use --video top."
            ) from None
        pixels = np.frombuffer(image.raw_data, np.uint8).reshape(image.height, image.width, 4)
        return cv2.imencode(".jpg", pixels[..., :3])[1].tobytes()

    def dismiss_driver(self) -> None:
        """It may leave sensors behind, which only reloading the world is sure to remove."""
        if self.driver:
            self.driver.close()
        self.driver, self.driver_lost = None, True

    def _clear(self) -> None:
        assert self.cast is not None
        try:
            if self.driver:
                self.driver.finish()
        finally:
            self.cast.leave()

    @_minding_faults
    def reset(self, settings: dict[str, Any]) -> None:
        """Tidy up after a session that crashed."""
        self.server.reset(settings)

    def close(self) -> None:
        if not self.changed:
            return
        self.changed = False
        try:
            if not self.silent:
                self._tidy()
        except RuntimeError:
            self.silent = True
        if self.silent:
            self.server.leave_reset()
        if self.driver:
            self.driver.close()

    def _tidy(self) -> None:
        try:
            if self.cast:
                self._clear()
        except DriverFault:
            self.dismiss_driver()
        if self.driver_lost:
            self.server.reload()
        self.server.restore()


def _tracker(response: Any) -> CarTracker | WalkerTracker:
    return CarTracker(response) if isinstance(response, CarResponse) else WalkerTracker(response)


def _control(actor: Actor, tracker: Any, actual: Motion, now: Motion, then: Motion, tick: float) -> Any:
    if actor.is_car:
        return actor.drive(*tracker.controls(actual, now, then, tick))
    return actor.walk(*tracker.velocity(actual, now, then, tick))
