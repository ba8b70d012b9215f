"""Our actors in CARLA's world: spawning them, holding them at a start, reading them, and removing them."""

import math
from typing import Any

import carla
from carla import command

from . import frames
from .motion import Motion
from .plan import CarlaFault, Part, SpawnBlocked
from .server import Server

OUT_OF_THE_WAY = 400.0
SETTLING_TIME = 0.8


def prepared_blueprint(library: carla.BlueprintLibrary, name: str, role: str) -> carla.ActorBlueprint:
    try:
        blueprint = library.find(name)
    except IndexError:
        raise CarlaFault(f"it has no blueprint '{name}'.") from None
    blueprint.set_attribute("role_name", role)
    if blueprint.has_attribute("is_invincible"):
        blueprint.set_attribute("is_invincible", "false")  # or it stops a car like a wall
    return blueprint


def drops_for(part: Part) -> tuple[float, float]:
    """Heights above the road to try: enough to clear a kerb, and a walker's origin is at half its height."""
    return (1.2, 1.7) if part.blueprint.startswith("walker.") else (0.3, 0.8)


def box_of(server: Server, name: str) -> tuple[float, float]:
    """A blueprint has no size, so one is spawned for a moment, high above whatever the world holds."""
    blueprint = prepared_blueprint(server.world.get_blueprint_library(), name, "measure")
    spawn = command.SpawnActor(blueprint, carla.Transform(carla.Location(z=OUT_OF_THE_WAY)))
    (response,) = server.client.apply_batch_sync([spawn])
    if response.has_error():
        raise SpawnBlocked(f"it could not spawn a {name}: {response.error}.")
    try:
        extent = server.world.get_actor(response.actor_id).bounding_box.extent
    finally:
        server.client.apply_batch_sync([command.DestroyActor(response.actor_id)])
    return 2 * extent.x, 2 * extent.y


class Actor:
    def __init__(self, actor: carla.Actor) -> None:
        self.carla = actor
        self.id = actor.id
        self.is_car = isinstance(actor, carla.Vehicle)
        box = actor.bounding_box
        self.length, self.width = 2 * box.extent.x, 2 * box.extent.y
        self.box_ahead = box.location.x if self.is_car else 0.0  # a walker's box sways with its limbs
        self.physics: Any = actor.get_physics_control() if self.is_car else None

    def read(self, snapshot: carla.WorldSnapshot) -> Motion:
        state = snapshot.find(self.id)
        if state is None:
            raise CarlaFault(f"our {self.carla.type_id} has gone from the world. Is another client using the server?")
        self.transform = state.get_transform()
        return frames.from_transform(self.transform, state.get_velocity(), self.box_ahead)

    def arrive(self, motion: Motion, tick: float) -> list[Any]:
        """Commands that put it where one tick brings it to `motion`.

        Repeated, they are a treadmill: wheels, gears and legs come up to speed with no road needed for a run-up.
        """
        z, rotation = self.transform.location.z, self.transform.rotation
        place = frames.to_transform(motion.coasted(-tick), z, self.box_ahead, rotation.pitch, rotation.roll)
        commands: list[Any] = [command.ApplyTransform(self.id, place)]
        if self.is_car:
            commands.append(command.ApplyTargetVelocity(self.id, frames.to_vector(motion.vx, motion.vy)))
        return commands

    def gear_for(self, speed: float) -> int:
        """A new car is in neutral, and its gearbox would take seconds to reach this gear."""
        physics = self.physics
        shaft_rpm = speed / (physics.wheels[0].radius / 100) * physics.final_ratio * 60 / math.tau
        too_low = sum(shaft_rpm * gear.ratio > gear.up_ratio * physics.max_rpm for gear in physics.forward_gears)
        return max(1, min(too_low + 1, len(physics.forward_gears)))

    def drive(self, throttle: float, brake: float, steer_left: float, gear: int = 0) -> Any:
        """Without a gear, the gearbox chooses."""
        control = frames.to_vehicle_control(throttle, brake, steer_left)
        control.manual_gear_shift, control.gear = gear > 0, gear
        return command.ApplyVehicleControl(self.id, control)

    def walk(self, vx: float, vy: float) -> Any:
        return command.ApplyWalkerControl(self.id, frames.to_walker_control(vx, vy))


class Cast:
    """Everything that we have spawned."""

    def __init__(self, server: Server, tick: float) -> None:
        self.server = server
        self.tick = tick
        self.library = server.world.get_blueprint_library()
        self.spawned: list[carla.Actor] = []

    def enter(self, parts: list[Part], starts: list[Motion]) -> list[Actor]:
        """Spawn the parts and let them come to rest on the ground."""
        # A large map has ground only round a hero, so a part that is tried out alone has to be one.
        roles = ["hero", *["scenario"] * (len(parts) - 1)]
        spawned = [self._spawn(*cue) for cue in zip(parts, starts, roles, strict=True)]
        parked = carla.VehicleControl(brake=1.0, hand_brake=True)
        brakes = [command.ApplyVehicleControl(one.id, parked) for one in spawned if isinstance(one, carla.Vehicle)]
        for _ in range(round(SETTLING_TIME / self.tick)):
            snapshot = self.server.tick(brakes)
        actors = [Actor(actor) for actor in spawned]
        for actor, part, start in zip(actors, parts, starts, strict=True):
            actor.read(snapshot)
            if snapshot.find(actor.id).get_velocity().z < -3.0:
                raise SpawnBlocked(f"the map has no ground under {_named(part, start)}.")
        return actors

    def _spawn(self, part: Part, start: Motion, role: str) -> carla.Actor:
        blueprint = prepared_blueprint(self.library, part.blueprint, role)
        ground = self.server.ground.height(start.x, start.y)
        for drop in drops_for(part):
            spawn = command.SpawnActor(blueprint, frames.to_transform(start, ground + drop))
            (response,) = self.server.client.apply_batch_sync([spawn])
            if not response.has_error():
                self.spawned.append(self.server.world.get_actor(response.actor_id))
                return self.spawned[-1]
        raise SpawnBlocked(f"it could not spawn {_named(part, start)}: {response.error}.")

    def attach(self, name: str, to: Actor, place: carla.Transform, listener: Any, **attributes: object) -> None:
        blueprint = self.library.find(name)
        for key, value in attributes.items():
            blueprint.set_attribute(key, str(value))
        sensor = self.server.world.try_spawn_actor(blueprint, place, to.carla)
        if sensor is None:
            self.server.world.get_settings()  # raises if the cause is a silent server
            raise SpawnBlocked(f"it could not spawn a {name}.")
        self.spawned.append(sensor)
        sensor.listen(listener)

    def leave(self) -> None:
        for actor in self.spawned:
            if isinstance(actor, carla.Sensor):
                actor.stop()
        if self.spawned:
            # An error here only says that the actor has gone already, as a walker does after being hit.
            self.server.client.apply_batch_sync([command.DestroyActor(actor.id) for actor in reversed(self.spawned)])
            self.spawned = []
            self.server.world.tick()


def _named(part: Part, start: Motion) -> str:
    return f"'{part.name}' ({part.blueprint}) at x = {start.x:.1f}, y = {start.y:.1f}"
