"""What every peer may know without a model of the planner: which episodes are pointless, and when the rest are over.

A manoeuvre does not react to the ego, so the twin can play it beside a parked car at no cost in planner steps.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.episodes import Ending
from carla_ast.judging.rule import WORST
from carla_ast.judging.rules.collision import collision_fitness
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials, play
from carla_ast.simulation.twin import Twin
from carla_ast.state import EGO, VD, VS, YAW, Array, D, S
from carla_ast.sut.batched import BatchedDriver
from carla_ast.sut.contract import Observations

_NEAR = 0.3  # m beside an ego that keeps to its route
_SPEEDING = 1.1  # times the limit: the fastest that the ego is expected to go
_AFTER_NEAR, _AFTER_PARENT = 0.3, 1.0  # s for which an episode goes on
_UNSCREENED = 0.05  # the share that is played in full anyway, since a planner may swerve, speed or get stuck
_SNAPSHOTS = 6
_SPEED = 2  # the column of a vehicle's start


class Preview(NamedTuple):
    horizons: Array  # [points]: the steps after which no adversary is near the ego's way; 0 if none ever is
    misses: Array  # [points]: by how far the nearest adversary keeps out of the way
    paths: Array  # [points, features]: where the adversaries are and how they move, at some moments

    def take(self, rows: Array) -> "Preview":
        return Preview(*(array[rows] for array in self))


class Outcomes(NamedTuple):
    """Of the first points, as many as the budget covered."""

    kinds: Array  # that each is, or came nearest to
    scores: Array  # above 0 for a failure, as `collision_fitness` has them
    steps: Array  # 0 if it was not worth playing


class Screen:
    """A peer's way to the meter."""

    def __init__(self, job: Job) -> None:
        self.space, self._job = ManoeuvreSpace(job.world), job
        self._twin = Twin(job.world, BatchedDriver(job.world, _Parked()))

    def preview(self, genes: Array) -> Preview:
        parts = map(self._preview, self.space.trials(genes).in_chunks(self._twin.capacity))
        return Preview(*map(np.concatenate, zip(*parts, strict=True)))

    def play(self, genes: Array, parent_steps: Array | None = None, preview: Preview | None = None) -> Outcomes:
        """A variation ends shortly after its parent did; where `parent_steps` is 0 there is no parent."""
        world, meter = self._job.world, self._job.meter
        horizons, misses, _ = preview or self.preview(genes)
        if parent_steps is not None:
            latest = parent_steps + round(_AFTER_PARENT / world.scenario.step)
            horizons = np.where(parent_steps > 0, np.minimum(horizons, latest), horizons)
        horizons = np.where(self._job.rng.random(len(genes)) < _UNSCREENED, world.horizon, horizons)
        rows = np.flatnonzero(horizons)
        results = meter.run(self.space.trials(genes[rows], horizons[rows]))
        played = rows[: results.episodes.size]
        # Among the pointless, those that come nearer score better, so that a search can climb out of them.
        kinds, scores, steps = np.zeros(len(genes), int), WORST / 2 - misses, np.zeros(len(genes), int)
        kinds[played], scores[played], _ = collision_fitness(world, results.episodes, results.judgements)
        steps[played] = results.episodes.steps
        covered = len(genes) if len(played) == len(rows) else rows[len(played)]
        return Outcomes(kinds[:covered], scores[:covered], steps[:covered])

    def _preview(self, trials: Trials) -> Preview:
        world, parked = self._job.world, trials.starts.copy()
        parked[:, EGO, _SPEED] = 0.0
        episodes = play(self._twin, replace(trials, starts=parked))
        ego, bodies, step = world.bodies[EGO], world.bodies[world.adversaries], world.scenario.step
        states, frames = episodes.states[:, :, world.adversaries], np.arange(episodes.times.shape[1])
        across = bodies["radius"] + bodies["half_width"] + bodies["half_length"] * np.abs(np.sin(states[..., YAW]))
        aside = np.abs(states[..., D] - world.road.route_d) - across - ego["half_width"] - _NEAR
        fastest = np.maximum(trials.starts[:, EGO, _SPEED], _SPEEDING * world.road.speed_limit)[:, None]
        furthest = episodes.starts[:, EGO, :1] + ego["half_length"] + fastest * frames * step
        beyond = states[..., S] - bodies["half_length"] - bodies["radius"] - furthest[..., None]
        misses = np.hypot(aside.clip(0.0), beyond.clip(0.0)).min(axis=-1)
        misses[~episodes.filled()] = np.inf
        last_near = np.where(misses == 0, frames, 0).max(axis=1)
        horizons = np.where(last_near > 0, np.minimum(last_near + round(_AFTER_NEAR / step), world.horizon), 0)
        # A preview that ended early for the parked car's sake says nothing of the rest.
        horizons[~np.isin(episodes.endings, (Ending.TIME_UP, Ending.LEFT_AREA))] = world.horizon
        moments = np.linspace(0, world.horizon, _SNAPSHOTS + 2).round().astype(int)[1:-1]
        snapshots = states[np.arange(episodes.size)[:, None], np.minimum(moments, episodes.steps[:, None])]
        return Preview(horizons, misses.min(axis=1), snapshots[..., [S, D, VS, VD]].reshape(episodes.size, -1))


class _Parked:
    def step_batch(self, seen: Observations) -> Array:
        return np.zeros(len(seen.slots))
