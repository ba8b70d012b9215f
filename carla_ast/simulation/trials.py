"""Episodes to be played, and the loop that plays them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.simulation.simulator import Simulator
from carla_ast.state import Array


class Adversary(Protocol):
    """Steers the scenario's adversaries. It is pickled for workers, and draws noise only from the episodes' seeds."""

    name: str

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        """For each of `rows`, write into `actions[row]` the commands for its newest frame, given `parameters[row]`."""


@dataclass(frozen=True)
class Trials:
    adversary: Adversary
    starts: Array  # [episodes, actors, 4]
    seeds: Array  # [episodes]
    parameters: Array  # [episodes, ...]: what the adversary is to do in each
    horizons: Array | None = None  # [episodes]: give up after this many steps
    overtime: bool = False  # whether `horizons` may go beyond the scenario's duration

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, rows: Any) -> "Trials":
        horizons = None if self.horizons is None else self.horizons[rows]
        return replace(
            self, starts=self.starts[rows], seeds=self.seeds[rows], parameters=self.parameters[rows], horizons=horizons
        )

    def longest(self, world: World) -> Array:
        """[episodes]: the most steps that each may take."""
        if self.horizons is None:
            return np.full(len(self), world.horizon)
        return np.clip(self.horizons, 1, None if self.overtime else world.horizon)

    def in_chunks(self, size: int) -> Iterator["Trials"]:
        return (self[first : first + size] for first in range(0, len(self), size))


def play(simulator: Simulator, trials: Trials) -> Episodes:
    """Play at most `simulator.capacity` trials to their ends."""
    simulator.initialise(trials.starts, trials.seeds, trials.longest(simulator.world))
    parameters = np.array(trials.parameters, dtype=float, order="C")  # a copy, in which the adversary may keep notes
    actions = np.zeros((len(trials), simulator.world.actors, 2))
    while len(simulator.running):
        trials.adversary.act(simulator.world, simulator.episodes, simulator.running, parameters, actions)
        simulator.step(actions)
    return simulator.episodes
