"""An agent for the tests, hosted as CARLA's own are. It reads the world through its own client."""

import os

import carla


class PedalAgent:
    def connect(self, host, port, timeout, version, options):
        self.client, self.options = carla.Client(host, port, 1), options
        self.world = self.client.get_world()

    def prepare(self, frame, ego, route, speed_limit, seed):
        self.seed, self.world = seed, self.client.get_world()
        self.world.spawn_actor(self.world.get_blueprint_library().find("sensor.other.gnss"), carla.Transform())

    def act(self, frame):
        print("chatter that must not reach the exchange")
        if self.seed == 0:
            os.abort() if self.options["fault"] == "abort" else 1 / 0
        return {"brake": 1.0}

    def finish(self):
        for sensor in self.world.get_actors().filter("sensor.other.gnss"):
            sensor.destroy()

    def close(self):
        pass
