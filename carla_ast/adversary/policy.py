"""The trained closed-loop adversary."""

from dataclasses import dataclass

import numpy as np

from carla_ast.adversary.aiming import Aims, aimed_inputs
from carla_ast.adversary.network import Network
from carla_ast.adversary.observation import observe
from carla_ast.entries import NO_KIND
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import POLICY_ACTION, normal


@dataclass
class Policy:
    """One network, which every adversary runs on its own observations."""

    network: Network
    noise: float = 0.0  # standard deviation of the Gaussian noise on its actions, while it explores
    aims: Aims | None = None  # for a network that is told which kind of failure to go for
    name = "policy"

    def trials(self, world: World, starts: Array, seeds: Array, kinds: Array | None = None) -> Trials:
        """Episodes from these starts. A policy that can aim goes for the given kinds of failure, or picks its own."""
        return Trials(self, starts, seeds, np.full(len(starts), NO_KIND) if kinds is None else kinds)

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        if self.aims is None:
            inputs = observe(world, episodes, rows)
        else:
            if len(undecided := rows[parameters[rows] == NO_KIND]):
                parameters[undecided] = self.aims.choose(world, episodes, undecided)
            inputs = aimed_inputs(world, episodes, rows, episodes.steps[rows], parameters[rows].astype(np.int64))
        outputs = self.network(inputs.reshape(-1, self.network.inputs)).reshape(len(rows), -1, 2)
        _command(outputs, episodes, rows, world.adversaries, world.action_scale, self.noise, actions)


@kernel
def _command(
    outputs: Array, episodes: Episodes, rows: Array, adversaries: Array, scale: Array, noise: float, actions: Array
) -> None:
    for line, row in enumerate(rows):
        for index, actor in enumerate(adversaries):
            for axis in range(2):
                action = np.float64(outputs[line, index, axis])
                if noise > 0.0:
                    draw = (episodes.steps[row] * actions.shape[1] + actor) * 2 + axis
                    action += noise * normal(episodes.seeds[row], POLICY_ACTION, draw)
                actions[row, actor, axis] = action * scale[index, axis]
