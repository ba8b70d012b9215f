"""The paper's reward, in its symbols."""

import numpy as np

from carla_ast.adversary.senses import actions_taken, decisions
from carla_ast.episodes import Episodes
from carla_ast.judging.diversity import DiversePaths, struck_path
from carla_ast.judging.metrics import mean_jerk, rss_improper
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VX, VY, Array, X, Y

E1, E2, E3 = 100.0, 1.0, 5.0
ALPHA, BETA = 1.0, 0.5
C1, C2 = 0.1, 0.1


class PaperReward:
    def __init__(self, world: World) -> None:
        self._world = world
        self.repository = DiversePaths()

    def __call__(self, episodes: Episodes) -> list[Array]:
        """For each finished episode, the reward of each decision. Its collision joins the repository."""
        world = self._world
        rows, steps = decisions(world, episodes)
        ego_speed = np.linalg.norm(episodes.states[rows, steps, EGO][:, [VX, VY]], axis=1)
        effort = np.linalg.norm(actions_taken(world, episodes, rows, steps) * world.action_scale, axis=2).mean(axis=1)
        rewards = np.split(-C1 * ego_speed - C2 * effort, np.searchsorted(rows, np.arange(1, episodes.size)))
        last = episodes.latest()[..., [X, Y]]
        distance = np.linalg.norm(last[:, world.adversaries] - last[:, [EGO]], axis=2).min(axis=1)
        shared = E1 * rss_improper(episodes) + E3 * mean_jerk(world, episodes)
        for row in np.flatnonzero(episodes.steps).tolist():
            if episodes.struck[row]:
                rewards[row][-1] = shared[row] + E2 * self.repository.add(struck_path(episodes, row))
            else:
                rewards[row][-1] = shared[row] - ALPHA - BETA * distance[row]
        return rewards[: episodes.size]
