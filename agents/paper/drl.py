"""The paper's two baselines of deep reinforcement learning, on the SAC of Stable-Baselines3."""

from typing import ClassVar

from pydantic import Field
from stable_baselines3 import SAC

from carla_ast.adversary.policy import Policy
from carla_ast.search.method import Job, Method

from ..reinforcement.training import train
from .buffer import GAMMA
from .reward import E1, E2, PaperReward

_SAMPLES_A_TRANSITION = 64  # as with the paper's batch of 64 and an update after every step


class SeriesDrl(Method):
    """SAC with the whole reward."""

    learns: ClassVar[bool] = True
    weights: ClassVar[tuple[float, float]] = (E1, E2)

    environments: int = Field(4, ge=1, le=256)  # stepped together between two updates
    learning_rate: float = Field(1e-3, gt=0, le=1)

    def search(self, job: Job) -> Policy:
        return train(
            job,
            SAC,
            PaperReward(*self.weights).of_newest_decisions,
            environments=self.environments,
            starts=job.world.training_starts(job.seed),
            batch_size=_SAMPLES_A_TRANSITION * self.environments,
            learning_rate=self.learning_rate,
            gamma=GAMMA,
        )


class BasicDrl(SeriesDrl):
    """SAC without the RSS and DTW terms."""

    weights: ClassVar[tuple[float, float]] = (0.0, 0.0)
