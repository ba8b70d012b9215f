"""highway-env's IDMVehicle, which follows by IDM and changes lane by MOBIL, with its own parameters."""

import math

import numpy as np

from carla_ast.errors import InputError
from carla_ast.sut.contract import ActorState, Control, Observation, Scene

try:
    from highway_env.road.lane import StraightLane
    from highway_env.road.road import Road, RoadNetwork
    from highway_env.vehicle.behavior import IDMVehicle
    from highway_env.vehicle.kinematics import Vehicle
    from highway_env.vehicle.objects import Obstacle, RoadObject
except ImportError:
    raise InputError("The planner highway_env needs its library: pip install highway-env.") from None

_FAR = 1e5  # m


class HighwayEnv:
    """It drives on the route laid straight. highway-env has no pedestrians, so each is an obstacle that moves."""

    def __init__(self, cruise_speed: float | None = None, lane_changes: bool = True) -> None:
        self._cruise_speed, self._lane_changes = cruise_speed, lane_changes

    def reset(self, scene: Scene) -> None:
        self._scene, self._speed = scene, float(self._cruise_speed or scene.speed_limit)
        network = RoadNetwork()
        for lane in sorted((lane for lane in scene.lanes if not lane.oncoming), key=lambda lane: lane.d):
            line = StraightLane((-_FAR, lane.d), (_FAR, lane.d), lane.width, speed_limit=self._speed)
            network.add_lane("begin", "end", line)
        self.road = Road(network, np_random=np.random.RandomState(scene.seed))
        self.car: IDMVehicle | None = None
        dx, dy = np.diff(scene.route, axis=0).T
        lengths = np.hypot(dx, dy)
        self._route = scene.route_start + lengths.cumsum() - lengths / 2, np.unwrap(np.arctan2(dy, dx))

    def step(self, obs: Observation) -> Control:
        ego, scene = obs.ego, self._scene
        if self.car is None:
            self.car = IDMVehicle(self.road, np.array([ego.s, ego.d]), target_speed=self._speed)
            self.car.enable_lane_change = self._lane_changes
            self.car.LENGTH = scene.wheelbase  # its bicycle has the axles at its ends
        # On a bend the centre slips inward of the heading, and the wheels are turned, before it has steered at all.
        travel = max(ego.speed * scene.time_step, 0.5)
        bend = float(np.diff(np.interp([ego.s, ego.s + travel], *self._route))[0]) / travel
        slip = math.asin(np.clip(bend * scene.wheelbase / 2, -0.9, 0.9))
        car = self.car
        car.position, car.heading, car.speed = np.array([ego.s, ego.d]), ego.yaw + slip, ego.speed
        car.on_state_update()
        self.road.vehicles, self.road.objects = [car], [self._stand_in(actor) for actor in obs.actors]
        car.act()
        car.timer += scene.time_step
        return Control(car.action["acceleration"], car.action["steering"] + math.atan(2 * math.tan(slip)))

    def _stand_in(self, actor: ActorState) -> RoadObject:
        state = (actor.s, actor.d), math.atan2(actor.vd, actor.vs), math.hypot(actor.vs, actor.vd)
        if actor.kind != "vehicle":
            return Obstacle(self.road, *state)
        vehicle = Vehicle(self.road, *state)
        vehicle.target_speed = self._speed  # MOBIL asks what a lane change would cost it
        return vehicle
