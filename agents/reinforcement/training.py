"""Training an adversary with Stable-Baselines3 until the meter's budget is spent."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from typing import Any, NamedTuple

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import KVWriter, Logger

from carla_ast.adversary.environments import Arena, Reward
from carla_ast.adversary.policy import Policy
from carla_ast.carla_bridge.servers import ServerPool
from carla_ast.execution.runner import LocalRunner
from carla_ast.search.method import Job
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.simulator import Simulator
from carla_ast.state import Array

from ..learner import POLICY_HIDDEN
from .actors import clone_into, policy_of
from .metered_env import MeteredEnv

_UNTIL_STOPPED = 10**15


class Rehearsal(NamedTuple):
    """A stage of training against a built-in planner, which spends none of the budget of steps."""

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
    world, meter = job.world, job.meter
    with ExitStack() as cleanup:
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)  # quicker for networks this small, and the result does not depend on the cores
        logger = cleanup.enter_context(closing(Logger(None, list(logs))))
        simulator = cleanup.enter_context(_simulator(job))
        size = max(1, int(min(environments, simulator.capacity, meter.steps_left / world.horizon)))
        real = MeteredEnv(Arena(simulator, size, reward, starts), meter, job.rng)
        shape, seed = {"net_arch": list(hidden), "activation_fn": torch.nn.ReLU}, int(job.rng.integers(2**31))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch")  # a short last one does no harm
            model = algorithm("MlpPolicy", real, policy_kwargs=shape, seed=seed, device=device, **settings)
        model.set_logger(logger)
        if job.policy:
            clone_into(model, job.policy, world, job.rng)

        def learn(env: MeteredEnv, decisions: int) -> None:
            def goes_on(*_: object) -> bool:
                logger.record("search/planner_steps", meter.tally.planner_steps)
                logger.record("search/kinds", meter.tally.kinds)
                # Against a limit in time, the rehearsals get half at most.
                return env.can_step and (env is real or meter.seconds < meter.second_limit / 2)

            with closing(env):
                if goes_on():
                    model.set_env(env)
                    model.learn(decisions, goes_on, reset_num_timesteps=False)

        for stage in rehearsals:
            with closing(Setup(world, stage.sut).open()) as twin:
                learn(MeteredEnv(Arena(twin, size, stage.reward, starts), None, job.rng), stage.decisions)
        real.mean_rewards = job.curves.setdefault("mean reward per step", [])
        learn(real, _UNTIL_STOPPED)
    return policy_of(model)


def _simulator(job: Job) -> AbstractContextManager[Simulator]:
    """One to step by hand. A CARLA server has room for only one, which the meter's runner holds."""
    runner = job.meter.runner
    if isinstance(runner, ServerPool):
        return nullcontext(runner.simulators[0])
    return closing(job.setup.open(isolated=not isinstance(runner, LocalRunner)))
