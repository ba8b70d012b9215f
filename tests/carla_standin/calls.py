"""The server's calls, under the names that LibCarla's client uses, and the faults that a test can arrange."""

import math
import os
import time
from collections import Counter
from dataclasses import dataclass

from . import blueprints
from .bodies import Car, Walker
from .ground import Ground, parse
from .wire import CallError, bare, encode_error, encode_value, void
from .world import BLOCKED, DEFAULT_SETTINGS, STATE_STREAM

GENERATED = "OpenDriveMap"
# A batch command's index, as the call that carries it out.
COMMANDS = {
    1: "destroy_actor",
    2: "apply_control_to_vehicle",
    3: "apply_ackermann_control_to_vehicle",
    4: "apply_control_to_walker",
    5: "apply_physics_control",
    6: "set_actor_transform",
    8: "set_actor_target_velocity",
    9: "set_actor_target_angular_velocity",
    14: "set_actor_simulate_physics",
    16: "set_actor_autopilot",
    18: "set_vehicle_light_state",
}


@dataclass
class Faults:
    """Ticks and spawns count from the moment when the fault is arranged."""

    die_after_ticks: float = math.inf
    stall_after_ticks: float = math.inf
    stall_seconds: float = 0.0
    block_after_spawns: float = math.inf
    ticks_until_solid: int = 0  # after a generated road is loaded


class Calls:
    def __init__(self, world, version):
        self.world = world
        self.claimed_version = version
        self.counts = Counter()
        self.faults = Faults()
        self.opendrive = None
        self.weather = [0.0] * 14

    def standin_state(self):
        world = self.world
        return {
            "actors": [actor.name for actor in world.actors.values() if actor is not world.spectator],
            "synchronous": world.synchronous,
            "rendering": not world.settings[1],
            "step": world.fixed_step,
            "map": world.ground.name,
            "calls": self.counts,
        }

    def standin_inject(self, faults):
        self.faults = Faults(**faults)

    def version(self):
        return self.claimed_version

    def get_episode_info(self):
        return [self.world.episode, self.get_sensor_token(STATE_STREAM)]

    def get_sensor_token(self, stream):
        return [self.world.streams.token(stream)]

    def get_episode_settings(self):
        return self.world.settings

    def set_episode_settings(self, settings):
        self.world.settings = settings
        return self.world.frame

    def tick_cue(self):
        self.faults.die_after_ticks -= 1
        self.faults.stall_after_ticks -= 1
        if self.faults.die_after_ticks < 0:
            os._exit(1)
        if self.faults.stall_after_ticks < 0:
            self.faults.stall_after_ticks = math.inf
            time.sleep(self.faults.stall_seconds)
        self.world.tick(self.world.fixed_step or 0.05)
        return self.world.frame

    def get_available_maps(self):
        return [f"/Game/Carla/Maps/{name}" for name in self.world.towns]

    def get_map_info(self):
        spawn_points = [lane.transform for lane, _ in self.world.ground.map.get_topology()]
        return [
            f"Carla/Maps/{self.world.ground.name}",
            [[[at.location.x, at.location.y, at.location.z + 0.6], [0, at.rotation.yaw, 0]] for at in spawn_points],
        ]

    def get_map_data(self):
        return self.world.ground.opendrive

    @void
    def copy_opendrive_to_file(self, opendrive, _parameters):
        parse(GENERATED, opendrive)
        self.opendrive = opendrive

    @void
    def load_new_episode(self, name, reset_settings, _layers):
        name = name.rpartition("/")[2] or self.world.ground.name
        opendrive = self.opendrive if name == GENERATED else self.world.towns.get(name)
        if opendrive is None:
            raise CallError("map not found")
        if reset_settings:
            self.world.settings = DEFAULT_SETTINGS
        self.world.load(Ground(name, opendrive, generated=name == GENERATED))
        self.world.ground.ticks_until_solid = self.faults.ticks_until_solid

    def project_point(self, start, _downwards, reach):
        x, y, z = start
        height, _ = self.world.ground.surface(x, y)
        return [height is not None and 0 <= z - height <= reach, [[x, y, height or 0.0], 0]]

    def get_weather_parameters(self):
        return self.weather

    @void
    def set_weather_parameters(self, weather):
        self.weather = weather

    def get_actor_definitions(self):
        return blueprints.definitions()

    def get_spectator(self):
        return self.world.spectator.record()

    def get_actors_by_id(self, identities):
        return [self.world.actors[identity].record() for identity in identities if identity in self.world.actors]

    def get_actor_bounding_box(self, identity):
        actor = self.world.actors.get(identity, self.world.spectator)  # an empty box makes the client use its own
        return actor.box()

    def spawn_actor(self, description, transform, parent=None, *_attachment):
        self.faults.block_after_spawns -= 1
        if self.faults.block_after_spawns < 0:
            raise CallError(BLOCKED)
        return self.world.spawn(description, transform, parent).record()

    spawn_actor_with_parent = spawn_actor

    def destroy_actor(self, identity):
        del self.world.actors[self.world.find(identity).id]
        return True

    @void
    def set_actor_transform(self, identity, transform):
        self.world.find(identity).place(transform)

    @void
    def set_actor_location(self, identity, location):
        actor = self.world.find(identity)
        actor.x, actor.y, actor.z = location

    @void
    def set_actor_target_velocity(self, identity, velocity):
        self.world.find(identity).set_velocity(velocity)

    @void
    def set_actor_simulate_physics(self, identity, enabled):
        self.world.find(identity).physics = enabled

    @void
    def enable_actor_constant_velocity(self, identity, velocity):
        self.world.find(identity, Car).constant_speed = velocity[0]

    @void
    def disable_actor_constant_velocity(self, identity):
        self.world.find(identity, Car).constant_speed = None

    @void
    def apply_control_to_vehicle(self, identity, control):
        car = self.world.find(identity, Car)
        car.control, car.target_speed = control[:7], None

    @void
    def apply_ackermann_control_to_vehicle(self, identity, control):
        car = self.world.find(identity, Car)
        car.control[1], car.target_speed = math.degrees(control[0]) / car.MAX_STEER, control[2]

    @void
    def apply_control_to_walker(self, identity, control):
        walker = self.world.find(identity, Walker)
        if not walker.alive:
            raise CallError("Walker has incompatible controller")
        walker.control = control[:3]

    def get_physics_control(self, identity):
        return self.world.find(identity, Car).physics_record()

    def get_vehicle_light_state(self, _identity):
        return [0]

    @bare
    def apply_batch(self, commands, tick):
        results = []
        for ((index, fields),) in commands:
            try:
                results.append(encode_value(self._carry_out(index, fields)))
            except CallError as error:
                results.append(encode_error(str(error)))
        if tick:
            self.tick_cue()
        return results

    def _carry_out(self, index, fields):
        if index > 0:
            getattr(self, COMMANDS[index])(*fields)
            return fields[0]
        description, transform, parent, *_, afterwards = fields
        identity = self.spawn_actor(description, transform, parent[1] if parent[0] else None)[0]
        for ((then, (_, *rest)),) in afterwards:
            self._carry_out(then, [identity, *rest])
        return identity

    def is_traffic_manager_running(self, _port):
        return False

    def add_traffic_manager_running(self, _address):
        return True

    def _nothing_of_the_kind(self, *_):
        return []

    get_required_files = query_lights_state = get_vehicle_light_states = _nothing_of_the_kind
    get_environment_objects = get_all_level_BBs = _nothing_of_the_kind

    @void
    def _without_effect(self, *_):
        pass

    apply_physics_control = set_actor_target_angular_velocity = set_actor_autopilot = _without_effect
    set_vehicle_light_state = destroy_traffic_manager = reset_all_traffic_lights = _without_effect
    freeze_all_traffic_lights = _without_effect
    draw_debug_shape = update_lights_state = update_day_night_cycle = set_actor_collisions = _without_effect
