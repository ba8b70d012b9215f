"""Staged scenes: short episodes that begin just before the moment of interest, wherever the scenario's starts lie.

Most of an episode is a dull approach. A scene leaves it out, so that an answer costs a step or a few. Since it may
begin where no real episode could lead, it is never judged.
"""

from typing import NamedTuple

import numpy as np

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.episodes import Episodes
from carla_ast.scenario.steering import ACROSS, ALONG, DURATION
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import BICYCLE, EGO, POINT_MASS, VD, VS, YAW, Array, D, S
from carla_ast.surrogate.rollouts import Rollouts

_LEGS = 8
_TAIL = 0.4  # s that a scene may run past its moment
_AIMED = 0.75  # the share of new scenes in which the actor is in the ego's way
_INSTANT = 0.45  # and of those that have no past
_VARIATIONS = 10
_OFF_ROUTE = 1.2  # m, at most, at which the ego starts


class Scenes(NamedTuple):
    starts: Array
    seeds: Array
    legs: Array
    lengths: Array  # in steps
    actors: Array  # whom each is about

    @classmethod
    def join(cls, parts: list["Scenes"]) -> "Scenes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array | slice) -> "Scenes":
        return Scenes(*(array[rows] for array in self))

    def trials(self, beyond: int = 0) -> Trials:
        return Trials(Manoeuvres(), self.starts, self.seeds, self.legs, self.lengths + beyond)


class Staging:
    def __init__(self, world: World, rollouts: Rollouts, rng: np.random.Generator) -> None:
        self._world, self._rng, self._step = world, rng, world.scenario.step
        self.tail = max(1, round(_TAIL / self._step))
        self._walks, self._brake = world.bodies["dynamics"] == POINT_MASS, world.stage.constants[0]["brake"]
        fastest = max(world.road.speed_limit, world.start_high[EGO, 2])
        self._top_speed = min(fastest, world.bodies["max_speed"][EGO])
        # What the adversaries can do is taken from random manoeuvres beside an ego that stands.
        space = ManoeuvreSpace(world)
        trials = space.trials(space.draw(rng, rollouts.capacity))
        trials.starts[:, EGO, 2] = 0.0
        self._walked = rollouts.play(trials, np.zeros((len(trials), world.horizon + 1, 2)))

    def cut(self, episodes: Episodes, rows: Array, first: Array, lengths: Array, actors: Array) -> Scenes:
        """Scenes that begin at a frame of some episodes, and go on much as those did."""
        frame, last = episodes.states[rows, first], np.minimum(first + lengths + self.tail, episodes.steps[rows])
        boxes = np.stack([np.hypot(frame[..., VS], frame[..., VD]), frame[..., YAW]], axis=-1)
        starts = np.concatenate([frame[..., [S, D]], np.where(self._walks[:, None], frame[..., [VS, VD]], boxes)], -1)
        marks = np.linspace(first, last, _LEGS + 1, axis=1).round().astype(int)
        reached = episodes.states[rows[:, None], marks[:, 1:]].swapaxes(1, 2)
        legs, walks = np.empty((*reached.shape[:3], 3)), self._walks[:, None]
        legs[..., DURATION] = self._step * np.diff(marks)[:, None]
        legs[..., ALONG] = np.where(walks, reached[..., VS], np.hypot(reached[..., VS], reached[..., VD]))
        legs[..., ACROSS] = np.where(walks, reached[..., VD], reached[..., D] + reached[..., VD])
        return Scenes(starts, episodes.seeds[rows], legs, lengths, actors)

    def draw(self, count: int) -> Scenes:
        """A stretch of a random manoeuvre, with the ego placed so that it is about to meet the actor at the end."""
        world, rng, walked, each = self._world, self._rng, self._walked, np.arange(count)
        rows, actors = rng.integers(walked.size, size=count), rng.choice(world.adversaries, count)
        moments = (rng.random(count) * walked.steps[rows]).astype(int)
        pasts = np.where(rng.random(count) < _INSTANT, 0, world.horizon ** rng.random(count)).astype(int)
        pasts = np.minimum(pasts, moments)
        scenes = self.cut(walked, rows, moments - pasts, pasts + 1, actors)
        then, aimed = walked.states[rows, moments, actors], rng.random(count) < _AIMED
        speeds = self._top_speed * rng.uniform(-0.02, 1.15, count).clip(0.0, 1.0)
        approach, slack = np.maximum(speeds - then[:, VS], 0.3), rng.uniform(-0.2, np.where(aimed, 0.9, 3.0))
        room = np.maximum(approach**2 / (2 * self._brake) + approach * slack, 0.3) + ~aimed * rng.exponential(5, count)
        reach = world.bodies["half_length"] + world.bodies["radius"]
        ego_s = then[:, S] - reach[actors] - room - reach[EGO] - speeds * pasts * self._step
        scenes.starts[:, EGO] = np.column_stack([ego_s, np.full(count, world.road.route_d), speeds, np.zeros(count)])
        # Anywhere from in the ego's path now to in it as the ego arrives.
        aside = rng.uniform(-1.4, 1.4, count) - then[:, VD] * room / approach * rng.uniform(0.0, 1.3, count).clip(0, 1)
        body = world.bodies[actors]
        wanted = (world.road.route_d + aside).clip(body["min_d"] + 0.1, body["max_d"] - 0.1)
        self._move_across(scenes, each, actors, aimed * (wanted - then[:, D]))
        return self._within_limits(scenes._replace(seeds=rng.integers(2**31, size=count)))

    def vary(self, parents: Scenes) -> Scenes:
        """Each with one or two things changed."""
        rng, count = self._rng, len(parents.seeds)
        scenes = starts, seeds, legs, lengths, actors = Scenes(*(array.copy() for array in parents))
        chosen = (rng.integers(_VARIATIONS, size=(count, 1)) == np.arange(_VARIATIONS)).T
        chosen |= rng.random(chosen.shape) < 0.08
        sizes = chosen * rng.standard_normal(chosen.shape) * np.exp(rng.uniform(-2.5, 0.3, chosen.shape))
        each, lasting, walks = np.arange(count), (lengths - 1) * self._step, self._walks[actors]
        pace = np.where(walks, 1.0, 4.0)
        for axis, change in enumerate((sizes[0] * pace, sizes[1] * walks)):  # the velocity, with the same last place
            starts[each, actors, 2 + axis] += change
            legs[each, actors, :, 1 + axis] += change[:, None]
            starts[each, actors, axis] -= change * lasting
        starts[each, actors, 3] += 0.1 * sizes[1] * ~walks
        self._move_across(scenes, each, actors, 1.5 * sizes[2])
        faster = (starts[:, EGO, 2] + 5 * sizes[3]).clip(0.0, self._top_speed) - starts[:, EGO, 2]
        starts[:, EGO, 0] += 5 * sizes[4] - faster * (lasting + 0.3 + (starts[:, EGO, 2] + faster / 2) / self._brake)
        starts[:, EGO, 2] += faster
        starts[:, [EGO, *self._world.adversaries], 0] += 8 * sizes[5][:, None]
        anyone = rng.choice(self._world.adversaries, count)
        from_leg = np.arange(_LEGS) >= rng.integers(_LEGS, size=(count, 1))
        legs[each, anyone, :, 1:] += (
            (sizes[6] * pace)[:, None, None] * from_leg[..., None] * rng.normal(size=(count, 1, 2))
        )
        starts[each, anyone, :2] += (4 * sizes[6] * (anyone != actors))[:, None] * rng.normal(size=(count, 2))
        seeds[chosen[7]] = rng.integers(2**31, size=chosen[7].sum())
        aside = (starts[:, EGO, 1] - self._world.road.route_d + sizes[9]).clip(-_OFF_ROUTE, _OFF_ROUTE)
        starts[chosen[9], EGO, 1] = self._world.road.route_d + aside[chosen[9]]
        self._begin_earlier(scenes, np.ceil(np.abs(sizes[8]) * 1.5 / self._step).astype(int))
        return self._within_limits(scenes)

    def _begin_earlier(self, scenes: Scenes, steps: Array) -> None:
        starts, seconds = scenes.starts, self._step * steps[:, None]
        driving = starts[..., [2]] * np.stack([np.cos(starts[..., 3]), np.sin(starts[..., 3])], axis=-1)
        starts[..., :2] -= seconds[..., None] * np.where(self._walks[:, None], starts[..., 2:], driving)
        scenes.legs[:, :, 0, DURATION] += seconds
        scenes.lengths[:] += steps

    def _move_across(self, scenes: Scenes, rows: Array, actors: Array, by: Array) -> None:
        scenes.starts[rows, actors, 1] += by
        scenes.legs[rows, actors, :, ACROSS] += (by * ~self._walks[actors])[:, None]

    def _within_limits(self, scenes: Scenes) -> Scenes:
        world, starts = self._world, scenes.starts
        fastest, drives = world.bodies["max_speed"], world.bodies["dynamics"] == BICYCLE
        speeds = np.linalg.norm(starts[:, self._walks, 2:], axis=-1, keepdims=True)
        starts[:, self._walks, 2:] /= np.maximum(speeds / np.maximum(fastest[self._walks, None], 1e-9), 1.0)
        starts[:, drives, 2] = starts[:, drives, 2].clip(0.0, fastest[drives])
        starts[:, EGO, 0] = starts[:, EGO, 0].clip(world.start_low[EGO, 0], world.stage.route[-1, 2])
        body = world.bodies[world.adversaries]
        low, high = (np.column_stack([body[f"{end}_s"], body[f"{end}_d"]]) for end in ("min", "max"))
        starts[:, world.adversaries, :2] = starts[:, world.adversaries, :2].clip(low, high)
        return scenes._replace(lengths=scenes.lengths.clip(1, world.horizon))
