"""Exploration for a policy: pushes that last, since noise that changes every step averages out of a path."""

import math
from dataclasses import dataclass

import numpy as np

from carla_ast.adversary.policy import Policy
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array

_PUSH_SIZE, _PUSH_TIME = 0.5, 2.0  # the standard deviation, in actions; and seconds


@dataclass
class Drifting:
    """The parameters of an episode are the kind aimed at, then each push in turn."""

    policy: Policy
    name = "drifting policy"

    def trials(self, world: World, plain: Trials, copies: int, rng: np.random.Generator) -> Trials:
        """Each of the policy's trials so many times, with different pushes."""
        repeated = plain[np.repeat(np.arange(len(plain)), copies)]
        pushes = rng.normal(0.0, _PUSH_SIZE, (len(repeated), 2 * math.ceil(world.scenario.duration / _PUSH_TIME + 1)))
        return Trials(self, repeated.starts, repeated.seeds, np.column_stack([repeated.parameters, pushes]))

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        self.policy.act(world, episodes, rows, parameters[:, 0], actions)
        push = 1 + 2 * int(episodes.times[rows[0], episodes.steps[rows[0]]] / _PUSH_TIME)
        actions[:, world.adversaries] += parameters[:, None, push : push + 2] * world.action_scale
