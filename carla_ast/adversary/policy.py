"""The trained closed-loop adversary."""

from dataclasses import dataclass

import numpy as np

from carla_ast.adversary.network import Network
from carla_ast.adversary.senses import observe
from carla_ast.compiled import kernel
from carla_ast.episodes import Episodes
from carla_ast.noise import POLICY_ACTION, normal
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array


@dataclass
class Policy:
    """One network, which every adversary runs on its own senses."""

    network: Network
    noise: float = 0.0  # standard deviation of the Gaussian noise on its actions, while it explores
    name = "policy"

    def trials(self, world: World, starts: Array, seeds: Array, kinds: Array | None = None) -> Trials:
        """Episodes from these starts. A policy that can aim goes for the given kinds of failure, or picks its own."""
        return Trials(self, starts, seeds, np.zeros((len(starts), 0)))

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        inputs = observe(world, episodes, rows)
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
