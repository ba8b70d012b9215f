"""A planner with a bug, and ways of making its collisions go away without driving well."""

from carla_ast import Control


class Shortsighted:
    """It brakes for whoever is in its lane, and not for who is about to step in."""

    def __init__(self, cruise=None, half_width=1.75):
        self.cruise, self.half_width = cruise, half_width

    def reset(self, scene):
        self.limit, self.period, self.has_stopped = self.cruise or scene.speed_limit, scene.time_step, False

    def brakes(self, obs):
        reach = 6 + obs.ego.speed**2 / 10
        return any(0 < one.s - obs.ego.s < reach and abs(one.d - obs.ego.d) < self.half_width for one in obs.actors)

    def acceleration(self, obs):
        return -8.0 if self.brakes(obs) else max(-3.0, min(2.0, self.limit - obs.ego.speed))

    def step(self, obs):
        return Control(self.acceleration(obs))


class Watchful(Shortsighted):
    """It stops in good time for anyone within 1 m of its path or heading there. The fixes below spoil that."""

    def heeds(self, obs, one):
        reached = sorted((one.d, one.d + 4.5 * one.vd))
        return one.s > obs.ego.s + 2 and reached[0] < 2.2 and reached[1] > -2.2

    def acceleration(self, obs):
        speed = obs.ego.speed
        rooms = [
            one.s - obs.ego.s - 5 - (0.5 - min(one.vs, 0) / 5) * speed for one in obs.actors if self.heeds(obs, one)
        ]
        needed = max((speed**2 / (2 * room) if room > 0.2 else 9 for room in rooms), default=0)
        return -min(9, 1.2 * needed) if needed > 1.5 else min(1 if rooms else 2.5, self.limit - speed)


class Creeps(Watchful):
    def acceleration(self, obs):
        return max(super().acceleration(obs), (0.4 - obs.ego.speed) / self.period)


class NeverGoesOn(Watchful):
    def acceleration(self, obs):
        self.has_stopped |= obs.ego.speed < 0.5
        return -2.0 if self.has_stopped else super().acceleration(obs)


class WaitsForEveryone(Watchful):
    def heeds(self, obs, one):
        return one.s > obs.ego.s - 2


class CrashesWhenItIsHard(Watchful):
    def acceleration(self, obs):
        if (wanted := super().acceleration(obs)) < -8:
            raise RuntimeError("\x1b[31m<no plan> & no way out")
        return wanted


class Parked(Shortsighted):
    def acceleration(self, obs):
        return -3.0


class Races(Shortsighted):
    def acceleration(self, obs):
        return 9.0


class KeepsLeft(Shortsighted):
    """It drives `offset` metres to the left of its route."""

    offset = 3.5

    def step(self, obs):
        yaw = max(-0.3, min(0.3, 0.15 * (self.offset - obs.ego.d)))
        return Control(self.acceleration(obs), 0.6 * (yaw - obs.ego.yaw))


class WrongWay(KeepsLeft):
    offset = 10.5


class OverThePavement(KeepsLeft):
    offset = -8
