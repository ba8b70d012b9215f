"""Our batch of episodes as a Stable-Baselines3 environment, whose planner calls the meter counts."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from carla_ast.adversary.environments import OBSERVATION_LIMIT, Arena
from carla_ast.adversary.observation import OBSERVATIONS
from carla_ast.adversary.replay import replay_trials
from carla_ast.episodes import Ending
from carla_ast.execution.runner import Played
from carla_ast.search.meter import Meter
from carla_ast.state import Array


class MeteredEnv(VecEnv):
    """Each adversary is one of its environments, so all share a network and their episode's reward.

    Without a meter it is a rehearsal against a built-in planner, of which nothing is counted or kept.
    """

    render_mode = None

    def __init__(self, arena: Arena, meter: Meter | None, rng: np.random.Generator) -> None:
        self._arena, self._meter, self._rng = arena, meter, rng
        self._adversaries = len(arena.world.adversaries)
        self._unrecorded = np.zeros(arena.size, dtype=bool)
        self._totals = np.zeros((2, arena.size))  # of reward and of decisions, in the episodes in flight
        self.mean_rewards: list[float] = []  # per decision, of each finished episode
        super().__init__(
            arena.size * self._adversaries,
            Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (OBSERVATIONS,)),
            Box(-1, 1, (2,)),
        )

    @property
    def can_step(self) -> bool:
        """Whether the budget covers the episodes in flight and one more decision in each."""
        meter, arena = self._meter, self._arena
        if meter is None:
            return True
        needed = arena.simulator.episodes.calls.sum() + arena.size * arena.world.scenario.decide_every
        return needed <= meter.steps_left and meter.seconds < meter.second_limit

    def reset(self) -> Array:
        self._arena.reset(self._rng)
        return self._arena.observe().reshape(-1, OBSERVATIONS)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        arena = self._arena
        self._unrecorded[:] = True
        arena.step(self._actions)
        rewards, _ = arena.score()
        self._totals += rewards, np.ones(arena.size)
        seen, over = arena.observe(), arena.simulator.is_terminal()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if over.any():
            rows = np.flatnonzero(over)
            for row in rows.tolist():
                timed_out = arena.simulator.episodes.endings[row] == Ending.TIME_UP
                episode = {"r": self._totals[0, row], "l": self._totals[1, row]}
                for index, last in enumerate(seen[row], row * self._adversaries):
                    infos[index] = {"terminal_observation": last, "TimeLimit.truncated": timed_out, "episode": episode}
            self.mean_rewards += (self._totals[0, rows] / self._totals[1, rows]).tolist()
            self._totals[:, rows] = 0.0
            self._record(rows)
            arena.restart(self._rng, rows)
            seen = arena.observe()
        return seen.reshape(-1, OBSERVATIONS), rewards.repeat(self._adversaries), over.repeat(self._adversaries), infos

    def close(self) -> None:
        """The episodes in flight are abandoned, and their calls counted."""
        endings = self._arena.simulator.episodes.endings
        endings[endings == Ending.RUNNING] = Ending.ABANDONED
        self._record(np.flatnonzero(self._unrecorded))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _record(self, rows: Array) -> None:
        self._unrecorded[rows] = False
        if self._meter is not None and len(rows):
            simulator = self._arena.simulator
            episodes, faults = simulator.episodes.take(rows), simulator.driver.faults
            failed = {line: faults[row] for line, row in enumerate(rows.tolist()) if row in faults}
            self._meter.record(replay_trials(self._arena.world, episodes), Played(episodes, failed))
