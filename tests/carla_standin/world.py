"""The loaded map, its settings and its actors, and the tick that moves and publishes them."""

import itertools
import struct
import time

from .blueprints import VEHICLES, WALKERS
from .bodies import Body, Car, Walker, collide, touching
from .ground import FIRST_TOWN, Ground
from .sensors import WORLD_STATE, Sensor
from .wire import CallError

STATE_STREAM = 1
DEFAULT_SETTINGS = [False, False, [False], True, 0.01, 10, 0.0, True, 3000.0, 2000.0, True]
BLOCKED = "Spawn failed because of collision at spawn position"


class World:
    def __init__(self, streams, towns):
        self.streams = streams
        self.towns = {"Town10HD_Opt": FIRST_TOWN} | towns
        self.settings = DEFAULT_SETTINGS
        self.identities = itertools.count(STATE_STREAM + 1)
        self.episode = self.frame = 0
        self.load(Ground("Town10HD_Opt", FIRST_TOWN, generated=False))

    @property
    def synchronous(self):
        return self.settings[0]

    @property
    def fixed_step(self):
        return self.settings[2][1] if self.settings[2][0] else None

    def load(self, ground):
        self.ground = ground
        self.episode += 1
        self.time = 0.0
        self.map_changed = True
        self.spectator = Body(next(self.identities), [0, "spectator", []], [[0.0] * 3] * 2)
        self.actors = {self.spectator.id: self.spectator}

    def find(self, identity, kind=Body):
        actor = self.actors.get(identity)
        if not isinstance(actor, kind):
            raise CallError(f"Actor could not be found in the registry. Actor Id: {identity}")
        return actor

    def spawn(self, description, transform, parent=None):
        name = description[1]
        kind = Car if name in VEHICLES else Walker if name in WALKERS else Sensor
        actor = kind(next(self.identities), description, transform, parent and self.find(parent))
        if kind is Sensor:
            actor.token = self.streams.token(actor.id)
        elif self.blocked(actor):
            raise CallError(BLOCKED)
        self.actors[actor.id] = actor
        return actor

    def blocked(self, actor):
        height, _ = self.ground.surface(actor.x, actor.y)
        if height is not None and height - 3.0 < actor.z - actor.origin_height < height:
            return True
        return any(actor in pair for pair in self.touching_pairs([*self.actors.values(), actor]))

    @staticmethod
    def touching_pairs(actors):
        solid = sorted((actor for actor in actors if actor.solid), key=lambda actor: not isinstance(actor, Car))
        return [pair for pair in itertools.combinations(solid, 2) if isinstance(pair[0], Car) and touching(*pair)]

    def tick(self, step):
        self.frame += 1
        self.time += step
        self.ground.ticks_until_solid -= 1
        actors = self.actors.values()
        for actor in actors:
            vx, vy = actor.vx, actor.vy
            actor.advance(step, self.ground)
            actor.acceleration = ((actor.vx - vx) / step, (actor.vy - vy) / step, 0.0)
        contacts = [(*pair, collide(*pair)) for pair in self.touching_pairs(actors)]
        header = struct.pack("<Qdf3iI", self.episode, time.monotonic(), step, 0, 0, 0, self.map_changed)
        self.map_changed = False
        states = b"".join(actor.state() for actor in actors)
        self.streams.publish(STATE_STREAM, WORLD_STATE, self.frame, self.time, [0.0] * 6, header + states)
        for sensor in actors:
            if isinstance(sensor, Sensor) and self.streams.listeners[sensor.id]:
                for kind, payload in sensor.readings(contacts, rendering=not self.settings[1]):
                    self.streams.publish(sensor.id, kind, self.frame, self.time, sensor.pose(), payload)
