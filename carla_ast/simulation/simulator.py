"""The stress-testing interface: initialise, step, is_terminal."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from carla_ast.actors.geometry import rotate
from carla_ast.episodes import Ending, Episodes
from carla_ast.errors import InputError
from carla_ast.scenario.road_frame import place
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.steering import go_unsteered
from carla_ast.scenario.world import World
from carla_ast.simulation.endings import close_step
from carla_ast.state import POINT_MASS, VD, VS, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.driver import Driver

_BATCH_BYTES = 64 * 2**20


def batch_capacity(world: World, most: int) -> int:
    """How many episodes to play at once: `most`, or as many as fit in a batch's memory."""
    return max(1, min(most, _BATCH_BYTES // Episodes.blank(1, world.horizon, world.actors).states.nbytes))


class Simulator(ABC):
    """A batch of episodes with the planner in the loop. It keeps the record; a back end only moves the bodies."""

    start_cost = 1.0  # of beginning an episode, in steps

    def __init__(self, world: World, driver: Driver) -> None:
        self.world, self.driver = world, driver
        self._decide_every = world.scenario.decide_every
        self.episodes = Episodes.blank(1, world.horizon, world.actors)
        self.running: Array = np.zeros(0, dtype=np.int64)  # rows, in order
        self.capacity = batch_capacity(world, min(driver.capacity, driver.traits.episodes_at_once or driver.capacity))

    @classmethod
    def fit(cls, scenario: Scenario, sut: Any, **options: Any) -> Scenario:
        """The scenario as this back end can play it."""
        if options:
            raise InputError(f"Unknown --simulator-arg {', '.join(options)}: this simulator has no settings.")
        return scenario

    def initialise(self, starts: Array, seeds: Array, horizons: Array | None = None) -> None:
        """Begin a new batch, from starts [episodes, actors, 4]."""
        longest = self.world.horizon if horizons is None else int(horizons.max(initial=self.world.horizon))
        self.episodes = Episodes.blank(len(starts), longest, self.world.actors)
        if horizons is not None:
            self.episodes.horizons[:] = horizons
        self.restart(np.arange(len(starts)), starts, seeds)

    def restart(self, rows: Array, starts: Array, seeds: Array) -> None:
        """Begin new episodes in some rows, while the others go on."""
        episodes = self.episodes
        episodes.starts[rows], episodes.seeds[rows] = starts, seeds
        _open(self.world.stage, episodes, rows)
        self._spawn(rows)
        self.driver.reset(episodes, rows)
        self.running = np.flatnonzero(episodes.endings == Ending.RUNNING)

    def step(self, actions: Array) -> None:
        """Play one decision period. `actions` [episodes, actors, 2] holds the adversaries' commands, by row."""
        stage, episodes = self.world.stage, self.episodes
        for _ in range(self._decide_every):
            rows = self.driver.drive(episodes, self.running)
            if len(rows):
                _command_others(stage, episodes, rows, actions)
                self._advance(rows)
            self.running = self._close(rows)
            if not len(self.running):
                break

    def is_terminal(self) -> Array:
        return self.episodes.endings != Ending.RUNNING

    def close(self) -> None:
        self.driver.close()

    @abstractmethod
    def _spawn(self, rows: Array) -> None:
        """Put the bodies where frame 0 of these rows says."""

    @abstractmethod
    def _advance(self, rows: Array) -> None:
        """Carry out each row's newest commands, and write the next frame's world-frame columns and ACCELERATION."""

    def _close(self, rows: Array) -> Array:
        rows = rows.copy()
        return rows[: close_step(self.world.stage, self.episodes, rows)]


@kernel
def _open(stage: Stage, episodes: Episodes, rows: Array) -> None:
    for row in rows:
        episodes.steps[row] = episodes.calls[row] = episodes.struck[row] = 0
        episodes.endings[row] = Ending.RUNNING.value
        for actor in range(len(stage.bodies)):
            start, state = episodes.starts[row, actor], episodes.states[row, 0, actor]
            state[S], state[D] = start[0], start[1]
            if stage.bodies[actor].dynamics == POINT_MASS:
                state[VS], state[VD] = start[2], start[3]
                state[YAW] = math.atan2(start[3], start[2]) if start[2] or start[3] else math.pi / 2
            else:
                state[VS], state[VD] = rotate(start[2], 0.0, start[3])
                state[YAW] = start[3]
            place(stage, state)


@kernel
def _command_others(stage: Stage, episodes: Episodes, rows: Array, actions: Array) -> None:
    for row in rows:
        step = episodes.steps[row]
        for actor in range(1, len(stage.bodies)):
            body, command = stage.bodies[actor], episodes.commands[row, step, actor]
            if body.adversary:
                command[0], command[1] = actions[row, actor, 0], actions[row, actor, 1]
            else:
                frame, time = episodes.states[row, step], episodes.times[row, step]
                command[0], command[1] = go_unsteered(stage, frame, actor, episodes.starts[row, actor], time)
