"""The paper's first baseline: at each step, the best of a grid of accelerations."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from carla_ast.actors.dynamics import shorten
from carla_ast.actors.geometry import norm
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.search.method import Job, Method
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, VD, VS, Array, D, S
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import draw_seeds

from .demonstrations import require_pedestrians

_LOOK_AHEAD, _TICK = 3.0, 0.1  # s
_BATCH = 256


class GridSearch(Method):
    """It learns nothing, so the search is its one strategy from ever new starts."""

    learns: ClassVar[bool] = True

    levels: int = Field(5, ge=2, le=41)  # of acceleration, on each axis

    def search(self, job: Job) -> "Greedy":
        require_pedestrians(job.world)
        greedy = Greedy(self.levels)
        while not job.meter.exhausted:
            starts = job.world.draw_starts(job.rng, _BATCH)
            job.meter.run(greedy.trials(job.world, starts, draw_seeds(job.rng, _BATCH)))
        return greedy


class Greedy:
    """Takes the acceleration that, if held, comes closest to the bumper of an ego that keeps its velocity."""

    name = "grid"

    def __init__(self, levels: int) -> None:
        axis = np.linspace(-1.0, 1.0, levels)
        self._grid = np.array([shorten(x, y, 1.0) for x in axis for y in axis])

    def trials(self, world: World, starts: Array, seeds: Array) -> Trials:
        return Trials(self, starts, seeds, np.zeros((len(starts), 0)))

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        _choose(world.bodies, world.adversaries, episodes, rows, self._grid, actions)


@kernel
def _choose(bodies: Array, adversaries: Array, episodes: Episodes, rows: Array, grid: Array, actions: Array) -> None:
    for row in rows:
        frame = episodes.states[row, episodes.steps[row]]
        for actor in adversaries:
            ego, own, limit = frame[EGO], frame[actor], bodies[actor].max_acceleration
            gap, offset = own[S] - ego[S] - bodies[EGO].half_length, own[D] - ego[D]
            along, across, nearest = own[VS] - ego[VS], own[VD] - ego[VD], math.inf
            for choice in grid:
                ax, ay = limit * choice[0], limit * choice[1]
                for tick in range(1, round(_LOOK_AHEAD / _TICK) + 1):
                    time = tick * _TICK
                    distance = norm(gap + time * (along + ax * time / 2), offset + time * (across + ay * time / 2))
                    if distance < nearest:
                        nearest, actions[row, actor, 0], actions[row, actor, 1] = distance, ax, ay
