"""A planner that returns a trajectory, twice a second. It stops short of anyone who is heading into its lane."""

import math

import numpy as np

from carla_ast import Observation, Scene, Trajectory


class TrajectoryPlanner:
    planning_period = 0.5

    def reset(self, scene: Scene) -> None:
        self.cruise_speed, self.route = scene.speed_limit, np.array(scene.route)
        self.route_s = scene.route_start + np.append(0, np.linalg.norm(np.diff(self.route, axis=0), axis=1).cumsum())

    def step(self, obs: Observation) -> Trajectory:
        ego, room = obs.ego, math.inf
        for actor in obs.actors:
            if actor.s > ego.s and min(abs(actor.d), abs(actor.d + 2 * actor.vd)) < 1.75:
                room = min(room, actor.s - ego.s - 5)
        braking = ego.speed**2 / (2 * room) if room > 0.1 else 8.0
        acceleration = -min(braking, 8.0) if braking > 1.5 else min(2.0, self.cruise_speed - ego.speed)
        times = np.arange(0, 3, 0.1)
        moving = np.minimum(times, ego.speed / -acceleration) if acceleration < 0 else times
        s = ego.s + ego.speed * moving + acceleration * moving**2 / 2
        x, y = (np.interp(s, self.route_s, self.route[:, axis]) for axis in (0, 1))
        return Trajectory(np.column_stack([times, x, y]))
