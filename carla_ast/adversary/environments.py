"""The twin as Gymnasium environments, in which the agent is the scenario's adversaries."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from carla_ast.adversary.observation import OBSERVATIONS, observe
from carla_ast.entries import Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.errors import InputError, PlannerError
from carla_ast.judging.judge import judge
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.simulator import Simulator
from carla_ast.state import Array
from carla_ast.support.noise import draw_seeds
from carla_ast.sut.batched import MOST_SLOTS
from carla_ast.sut.specs import PlannerSpec

Reward = Callable[[World, Episodes, Array], Array]  # from the episodes so far and their judgements, one for each
OBSERVATION_LIMIT = 1e3


def avoidable_failure(world: World, episodes: Episodes, judgements: Array) -> Array:
    """1 for a collision that the careful driver would have avoided, else 0."""
    return (judgements["verdict"] == Verdict.AVOIDABLE).astype(float)


class Arena:
    """A batch of episodes that a learner steps. It draws from `starts`, or else from the scenario's ranges."""

    def __init__(self, simulator: Simulator, size: int, reward: Reward, starts: Array | None = None) -> None:
        self.simulator, self.world, self.size = simulator, simulator.world, size
        self._reward, self._starts = reward, starts

    def reset(self, rng: np.random.Generator) -> None:
        self.simulator.initialise(*self._draw(rng, self.size))

    def restart(self, rng: np.random.Generator, rows: Array) -> None:
        if len(rows):
            self.simulator.restart(rows, *self._draw(rng, len(rows)))

    def step(self, actions: Array) -> None:
        """Actions [size, adversaries, 2]."""
        world = self.world
        commands = np.zeros((self.size, world.actors, 2))
        commands[:, world.adversaries] = np.reshape(actions, (self.size, -1, 2)) * world.action_scale
        if not np.isfinite(commands).all():
            raise InputError("Actions must be finite numbers.")
        self.simulator.step(commands)

    def score(self) -> tuple[Array, Array]:
        """The rewards for the last step, and the judgements."""
        judgements = judge(self.world, self.simulator.episodes)
        return self._reward(self.world, self.simulator.episodes, judgements), judgements

    def observe(self) -> Array:
        """[size, adversaries, OBSERVATIONS]."""
        return observe(self.world, self.simulator.episodes, np.arange(self.size)).clip(
            -OBSERVATION_LIMIT, OBSERVATION_LIMIT
        )

    def _draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        starts = self.world.draw_starts(rng, count) if self._starts is None else rng.choice(self._starts, count)
        return starts, draw_seeds(rng, count)


class AdversaryVectorEnv(VectorEnv[Array, Array, Array]):
    """Each adversary has OBSERVATIONS inputs and takes two actions in [-1, 1]. `info` has `verdict` and `kind`."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSpec = "crosswalk",
        sut: PlannerSpec = "idm",
        sut_args: Mapping[str, Any] | None = None,
        reward: Reward = avoidable_failure,
    ) -> None:
        if not 1 <= num_envs <= MOST_SLOTS:
            raise InputError(f"num_envs must be from 1 to {MOST_SLOTS}, not {num_envs}.")
        self.world, self.num_envs = World(load_scenario(scenario)), num_envs
        self.simulator = Setup(self.world, sut, sut_args or {}).open()
        self._arena = Arena(self.simulator, num_envs, reward)
        adversaries = len(self.world.adversaries)
        self.single_observation_space = Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (adversaries * OBSERVATIONS,))
        self.single_action_space = Box(-1.0, 1.0, (adversaries * 2,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._arena.reset(self.np_random)
        return self._observe(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        simulator = self.simulator
        finished = np.flatnonzero(simulator.is_terminal())
        self._arena.step(actions)
        self._arena.restart(self.np_random, finished)
        rewards, judgements = self._arena.score()
        rewards[finished] = 0.0
        truncated = simulator.episodes.endings == Ending.TIME_UP
        info = {"verdict": judgements["verdict"], "kind": judgements["kind"]}
        info |= {f"_{key}": np.ones(self.num_envs, dtype=bool) for key in info}
        return self._observe(), rewards, simulator.is_terminal() & ~truncated, truncated, info

    def close_extras(self, **_: Any) -> None:
        self.simulator.close()

    def _observe(self) -> Array:
        for text in self.simulator.driver.faults.values():
            raise PlannerError(f"The planner failed:\n{text}")
        return self._arena.observe().reshape(self.num_envs, -1)


class AdversaryEnv(gymnasium.Env[Array, Array]):
    """One episode at a time; it takes the settings of AdversaryVectorEnv."""

    def __init__(self, scenario: ScenarioSpec = "crosswalk", sut: PlannerSpec = "idm", **settings: Any) -> None:
        self._vector = AdversaryVectorEnv(1, scenario, sut, **settings)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        details = {key: int(info[key][0]) for key in ("verdict", "kind")}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), details

    def close(self) -> None:
        self._vector.close()
