"""The paper's reward, in its symbols."""

import numpy as np

from carla_ast.adversary.observation import actions_taken, decisions
from carla_ast.episodes import Ending, Episodes
from carla_ast.metrics.diversity import DiversePaths, struck_path
from carla_ast.metrics.episode_metrics import mean_jerk, rss_improper
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VX, VY, Array, X, Y

E1, E2, E3 = 100.0, 1.0, 5.0
ALPHA, BETA = 1.0, 0.5
C1, C2 = 0.1, 0.1
CURVE = "mean reward per step"


class PaperReward:
    """Each collision that it rewards joins its repository. Basic DRL's has no RSS and DTW terms: e1 = e2 = 0."""

    def __init__(self, e1: float = E1, e2: float = E2) -> None:
        self._e1, self._e2 = e1, e2
        self._repository = DiversePaths()

    def of_episodes(self, world: World, episodes: Episodes) -> list[Array]:
        """For each finished episode, the reward of each decision."""
        rows, steps = decisions(world, episodes)
        rewards, ends = self._on_the_way(world, episodes, rows, steps), np.bincount(rows, minlength=episodes.size)
        rewards[ends.cumsum()[ends > 0] - 1] = self._at_the_end(world, episodes)[ends > 0]
        return np.split(rewards, ends.cumsum())[:-1]

    def of_newest_decisions(self, world: World, episodes: Episodes, judgements: Array) -> Array:
        """The same, asked after each decision of episodes in flight."""
        period = world.scenario.decide_every
        steps = np.maximum(episodes.steps - 1, 0) // period * period
        rewards = self._on_the_way(world, episodes, np.arange(episodes.size), steps)
        if (ended := episodes.endings != Ending.RUNNING).any():
            rewards[ended] = self._at_the_end(world, episodes.take(ended))
        return rewards

    def _on_the_way(self, world: World, episodes: Episodes, rows: Array, steps: Array) -> Array:
        ego_speed = np.linalg.norm(episodes.states[rows, steps, EGO][:, [VX, VY]], axis=1)
        effort = np.linalg.norm(actions_taken(world, episodes, rows, steps) * world.action_scale, axis=2).mean(axis=1)
        return -C1 * ego_speed - C2 * effort

    def _at_the_end(self, world: World, episodes: Episodes) -> Array:
        last = episodes.latest()[..., [X, Y]]
        outcome = -ALPHA - BETA * np.linalg.norm(last[:, world.adversaries] - last[:, [EGO]], axis=2).min(axis=1)
        for row in np.flatnonzero(episodes.struck).tolist():
            outcome[row] = self._e2 * self._repository.add(struck_path(episodes, row))
        return outcome + self._e1 * rss_improper(episodes) + E3 * mean_jerk(world, episodes)
