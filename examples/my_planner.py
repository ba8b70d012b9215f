"""A planner to copy. It brakes for anyone in its lane, but does not look at who is about to step in."""

from carla_ast import Control, Observation, Scene


class MyPlanner:
    def reset(self, scene: Scene) -> None:
        self.cruise_speed = scene.speed_limit

    def step(self, obs: Observation) -> Control:
        stopping_distance = 6 + obs.ego.speed**2 / 10
        for actor in obs.actors:
            # s is the distance along the route, d the offset to the left of it.
            if 0 < actor.s - obs.ego.s < stopping_distance and abs(actor.d) < 1.75:
                return Control(acceleration=-8.0)
        return Control(acceleration=min(2.0, self.cruise_speed - obs.ego.speed))
