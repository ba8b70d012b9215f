"""Three careful planners, as evidence against false blame. They share no code with the rules or with each other."""

import cmath
import math

import numpy as np

from carla_ast import Control, Trajectory


class Envelope:
    """Lists the places ahead with the speed that it may have at each, and stays slow enough to make them all."""

    EASY, FIRM, WARY_SPEED = 2.0, 3.5, 7.5

    def reset(self, scene):
        self.scene, self.bends = scene, []
        self.lane = min(scene.lanes, key=lambda lane: abs(lane.d)).width
        s, points = scene.route_start, scene.route
        for a, b, c in zip(points, points[1:], points[2:], strict=False):
            s += math.dist(a, b)
            twice_area = abs((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]))
            curvature = 2 * twice_area / (math.dist(a, b) * math.dist(b, c) * math.dist(a, c))
            if curvature * scene.speed_limit**2 > 2.5:
                self.bends.append((s, math.sqrt(2.5 / curvature)))

    def step(self, obs):
        scene, ego = self.scene, obs.ego
        front = ego.s + scene.ego_length / 2
        marks = [(s - ego.s, speed, self.FIRM) for s, speed in self.bends if s > ego.s - 1]
        for actor in obs.actors:
            marks += self._person(actor, ego, front) if actor.kind == "pedestrian" else self._car(actor, ego, front)
        wanted = max(-1.5, min(1.5, scene.speed_limit - ego.speed))
        for room, speed, most in marks:
            room -= ego.speed * scene.time_step
            allowed = math.sqrt(speed**2 + 2 * self.EASY * max(room, 0.0))
            if ego.speed <= allowed:
                wanted = min(wanted, (allowed - ego.speed) / 0.5)
            elif room > 0.05:
                wanted = min(wanted, -min(most, (ego.speed**2 - speed**2) / (2 * room)))
            else:
                wanted = min(wanted, -min(most, (ego.speed - speed) / scene.time_step))
        return Control(wanted)

    def _person(self, person, ego, front):
        scene, ahead = self.scene, person.s - person.length / 2 - front
        if ahead < -scene.ego_length - person.length:
            return []
        aside = abs(person.d) - (scene.ego_width + person.width) / 2
        nearing = -person.vd if person.d > 0 else person.vd
        marks = [(ahead - 6, self.WARY_SPEED, self.FIRM)] if aside < 4 else []
        if aside < 0.5 or aside - 0.5 < nearing * min(4.0, 1.5 + max(ahead, 0) / max(ego.speed, 1)):
            marks.append((ahead - 2 + 2 * min(person.vs, 0), 0.0, scene.max_brake))
        on_road = any(abs(person.d - lane.d) < lane.width / 2 + 1 for lane in scene.lanes)
        crossing = abs(person.d) < self.lane / 2 + 0.5 or (on_road and abs(person.d) < 2 * self.lane and nearing > 0.1)
        for crosswalk in scene.crosswalks:
            if crossing and crosswalk.start - 1 < person.s < crosswalk.end + 1 and ahead > 0:
                marks.append((min(crosswalk.start - front, ahead) - 1.5, 0.0, 4.0))
        return marks

    def _car(self, car, ego, front):
        scene, turned = self.scene, car.heading - ego.heading
        along = abs(car.length * math.cos(turned)) + abs(car.width * math.sin(turned))
        across = abs(car.length * math.sin(turned)) + abs(car.width * math.cos(turned))
        ahead, aside = car.s - along / 2 - front, abs(car.d) - (self.lane + across) / 2
        if car.s < ego.s:
            return []
        nearing = -car.vd if car.d > 0 else car.vd
        if aside < 4 * max(nearing, 0.0):
            onward = max(car.vs, 0.0)
            return [(ahead - 2.5 - 0.7 * ego.speed + onward**2 / 16, 0.6 * onward, scene.max_brake)]
        parked = car.kind == "obstacle" and car.length < 7
        return [(ahead - 3, self.WARY_SPEED, self.FIRM)] if parked and aside < 2 else []


class VirtualLeaders:
    """The intelligent driver model, behind real leaders and behind imagined ones where someone may come to be."""

    def reset(self, scene):
        self.limit, self.hardest, self.crosswalks = scene.speed_limit, scene.max_brake, scene.crosswalks
        self.half_length, self.half_width = scene.ego_length / 2, scene.ego_width / 2
        self.remembered = {}
        self.kerbs = (
            min(one.d - one.width / 2 for one in scene.lanes),
            max(one.d + one.width / 2 for one in scene.lanes),
        )
        self.turns, s, last = [], scene.route_start, None
        for (x0, y0), (x1, y1) in zip(scene.route, scene.route[1:], strict=False):
            bearing, length = math.atan2(y1 - y0, x1 - x0), math.hypot(x1 - x0, y1 - y0)
            if last is not None and (bend := abs(math.remainder(bearing - last, math.tau)) / length) > 0.01:
                self.turns.append((s, (2.0 / bend) ** 0.5))
            s, last = s + length, bearing

    def step(self, obs):
        ego, speed, desired = obs.ego, obs.ego.speed, self.limit
        for s, comfortable in self.turns:
            if -2 < s - ego.s < 4 * speed + 3:
                desired = min(desired, comfortable + max(s - ego.s - 5, 0) / 5)
        self.remembered |= {actor.id: (obs.time, actor) for actor in obs.actors}
        leaders = []
        for seen, actor in self.remembered.values():
            age = obs.time - seen
            s, d = actor.s + age * actor.vs, actor.d + age * actor.vd
            if age > 0.5 or s + actor.length / 2 < ego.s - self.half_length:
                continue
            depth, breadth = self._footprint(actor, ego.heading - ego.yaw)
            gap, edge = s - depth / 2 - ego.s - self.half_length, self.half_width + breadth / 2
            roadside = actor.kind == "pedestrian" or (actor.kind == "obstacle" and actor.length < 15)
            if roadside and abs(d) < edge + 3.5 and gap < 25 + speed**2 / 4:
                desired = min(desired, 7.0)
            if actor.kind != "pedestrian" and s < ego.s:
                continue
            later = d + 3.5 * actor.vd
            if min(d, later) < edge + 0.6 and max(d, later) > -edge - 0.6:
                leaders.append((gap, actor.vs, self.hardest))
            elif actor.kind == "pedestrian" and gap > 0 and self._steps_toward_us(d, actor.vd):
                leaders += [(gap, 0.0, 3.8) for one in self.crosswalks if one.start - 1 < s < one.end + 1]
        free = max(1.5 * (1 - (speed / desired) ** 4), -3.0)
        return Control(min([free, *(self._behind(speed, free, *leader) for leader in leaders)]))

    def _steps_toward_us(self, d, vd):
        return abs(d) < 6.5 and self.kerbs[0] - 1 < d < self.kerbs[1] + 1 and abs(d + 0.1 * vd) < abs(d) - 0.015

    def _footprint(self, actor, road_heading):
        if actor.kind == "pedestrian":
            return actor.length, actor.width
        turn = cmath.exp(1j * (actor.heading - road_heading))
        diagonals = [complex(actor.length, side * actor.width) * turn for side in (1, -1)]
        return max(abs(each.real) for each in diagonals), max(abs(each.imag) for each in diagonals)

    def _behind(self, speed, free, gap, leader_speed, hardest):
        wanted_gap = 2.5 + max(0.0, 1.2 * speed + speed * (speed - leader_speed) / (2 * math.sqrt(1.5 * 2.0)))
        return max(max(free, 0.0) - 1.5 * (wanted_gap / max(gap, 0.1)) ** 2, -hardest)


class Sampler:
    """Rolls out a fan of speed profiles against predictions of everyone, and returns the briskest that is safe."""

    TIMES = np.arange(0, 4.01, 0.25)
    GENTLE = (1.5, 1.2, 0.7, 0.0, -0.5, -1.0, -1.5, -2.2, -3.0, -3.8)

    def reset(self, scene):
        self.scene = scene
        self.rates = np.array([*self.GENTLE, -5.0, -6.5, -scene.max_brake])[:, None]
        self.ceilings = np.full_like(self.rates, scene.speed_limit)
        self.ceilings[1:3] = min(7.5, scene.speed_limit)  # these two only pull up to a wary speed
        self.xy = np.array(scene.route).T
        lengths = np.hypot(*np.diff(self.xy))
        self.route_s = scene.route_start + np.append(0, lengths.cumsum())
        turning = np.abs(np.diff(np.unwrap(np.arctan2(*np.diff(self.xy)[::-1])))) / lengths[1:]
        self.top_speed = np.minimum(np.sqrt(2.2 / np.pad(turning, 1).clip(1e-9)), scene.speed_limit)
        self.bendy = self.top_speed.min() < scene.speed_limit

    def step(self, obs):
        scene, ego, times = self.scene, obs.ego, self.TIMES
        speeds = np.minimum(np.maximum(ego.speed + self.rates * times, 0), np.maximum(self.ceilings, ego.speed))
        s = ego.s + 0.25 * (speeds.cumsum(axis=1) - (speeds + ego.speed) / 2)
        unsafe, rude = np.zeros(len(s), dtype=bool), speeds[:, 4] > scene.speed_limit + 0.01
        if self.bendy:
            rude |= (speeds > np.interp(s, self.route_s, self.top_speed) + 0.3)[:, 2:].any(axis=1)
        for actor in obs.actors:
            if actor.s > ego.s - (scene.ego_length / 2 if actor.kind == "pedestrian" else 0):
                self._check(actor, ego, s, speeds, unsafe, rude)
        rude[len(self.GENTLE) - 1 :] = False  # manners are never worth an emergency stop
        chosen = next(iter(np.flatnonzero(~(unsafe | rude))), -1)
        ahead = s[chosen, :9]
        return Trajectory(np.array([times[:9], *(np.interp(ahead, self.route_s, axis) for axis in self.xy)]).T)

    def _check(self, actor, ego, s, speeds, unsafe, rude):
        scene, times, angle = self.scene, self.TIMES, actor.heading - ego.heading
        cos, sin = (1.0, 0.0) if actor.kind == "pedestrian" else (abs(math.cos(angle)), abs(math.sin(angle)))
        reach = (scene.ego_length + actor.length * cos + actor.width * sin) / 2
        side = (scene.ego_width + actor.width * cos + actor.length * sin) / 2
        ends = actor.d, actor.d + 4 * actor.vd
        if min(ends) > side + 5 or max(ends) < -side - 5:
            return
        onward = min(actor.vs, 0.0) if actor.kind == "pedestrian" else actor.vs
        gaps = actor.s + onward * times - s - reach
        if min(ends) < side + 0.7 and max(ends) > -side - 0.7:
            # Whoever will be in the way is let through first, and each profile must leave room to stop at its end.
            stopping = (speeds**2 - max(onward, 0.0) ** 2) / 12
            unsafe |= (gaps < 1.5 + np.maximum(stopping + 0.5 * speeds, 0))[:, 1:].any(axis=1)
        if actor.kind == "pedestrian" or (actor.kind == "obstacle" and actor.length < 10):
            rude |= ((gaps < 8) & (speeds > 7.8))[:, 1:].any(axis=1)
        arrives = actor.d * actor.vd < 0 and abs(actor.d) - 5 * abs(actor.vd) < side + 0.7
        beside = any(abs(actor.d - lane.d) < lane.width / 2 for lane in scene.lanes) and actor.d * actor.vd < -0.3
        if actor.kind == "pedestrian" and (arrives or beside) and actor.s - reach > ego.s:
            for crosswalk in scene.crosswalks:
                if crosswalk.start - 1 < actor.s < crosswalk.end + 1:
                    rude |= gaps[:, -1] < 2 + speeds[:, -1] ** 2 / 5
