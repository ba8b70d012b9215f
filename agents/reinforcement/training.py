"""Training an adversary with Stable-Baselines3 until the meter's budget is spent."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import KVWriter, Logger

from carla_ast.adversary.policy import Policy
from carla_ast.environments import Arena, Reward
from carla_ast.search.method import Job
from carla_ast.simulation.setup import Setup
from carla_ast.state import Array

from ..learner import POLICY_HIDDEN
from .actors import policy_of
from .metered_env import MeteredEnv

_UNTIL_STOPPED = 10**15


class Rehearsal(NamedTuple):
    """A stage of training against a built-in planner, which spends none of the budget."""

    sut: str | type
    decisions: int
    reward: Reward


def train(
    job: Job,
    algorithm: type[PPO] | type[SAC],
    reward: Reward,
    *,
    environments: int = 1,
    hidden: Sequence[int] = POLICY_HIDDEN,
    starts: Array | None = None,
    rehearsals: Sequence[Rehearsal] = (),
    logs: Sequence[KVWriter] = (),
    device: str = "cpu",
    **settings: Any,
) -> Policy:
    """`reward` is asked after each decision, for all episodes in flight. `settings` go to the algorithm."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # quicker for networks this small, and the result does not depend on the cores
    try:
        with closing(job.setup.open()) as simulator:
            affordable = job.meter.steps_left / job.world.horizon
            size = max(1, int(min(environments, simulator.capacity, affordable)))
            real = MeteredEnv(Arena(simulator, size, reward, starts), job.meter, job.rng)
            shape = {"net_arch": list(hidden), "activation_fn": torch.nn.ReLU}
            seed = int(job.rng.integers(2**31))
            model = algorithm("MlpPolicy", real, policy_kwargs=shape, seed=seed, device=device, **settings)
            model.set_logger(Logger(None, list(logs)))
            for stage in rehearsals:
                with closing(Setup(job.world, stage.sut).open()) as twin:
                    _learn(model, MeteredEnv(Arena(twin, size, stage.reward, starts), None, job.rng), stage.decisions)
            try:
                _learn(model, real, _UNTIL_STOPPED)
            finally:
                job.curves.setdefault("mean reward per step", []).extend(real.mean_rewards)
    finally:
        torch.set_num_threads(threads)
    return policy_of(model)


def _learn(model: PPO | SAC, env: MeteredEnv, decisions: int) -> None:
    with closing(env):
        if env.can_step:
            model.set_env(env)
            model.learn(decisions, lambda *_: env.can_step, reset_num_timesteps=False)
