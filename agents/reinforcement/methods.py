"""`--method ppo` and `--method sac`: the dense reward and the curriculum, for any adversary."""

import time
from abc import abstractmethod
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, field_validator
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import KVWriter, TensorBoardOutputFormat

from carla_ast.adversary.policy import Policy
from carla_ast.search.method import Job, Method
from carla_ast.state import Array
from carla_ast.storage.run_writer import CURVES_PREFIX
from carla_ast.sut.contract import Observations

from .reward import DenseReward
from .training import Rehearsal, train

_IDM_SHARE = 0.15  # of the first stage; IDM is hard to beat, so a long stage teaches that attacks do not pay
_WIDE = 256  # units a layer; narrower networks are too small to pay for the trips to a GPU


class StaticTarget:
    """It never reacts: it keeps its lane and its speed."""

    def step_batch(self, seen: Observations) -> Array:
        return np.zeros(len(seen.slots))


class _Reinforcement(Method):
    learns: ClassVar[bool] = True
    algorithm: ClassVar[type[PPO] | type[SAC]]
    ranges: ClassVar[dict[str, tuple[float, float]]] = {"learning_rate": (1e-4, 1e-2), "gamma": (0.9, 0.999)}

    curriculum: int = Field(ge=0, le=10**9)  # decisions against the static target
    learning_rate: float = Field(1e-3, gt=0, le=1)
    gamma: float = Field(0.98, gt=0, le=1)
    width: int = Field(64, ge=1, le=2048)  # of the two hidden layers
    environments: int = Field(16, ge=1, le=1024)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    tensorboard: bool = False

    @field_validator("device")
    @classmethod
    def _has_device(cls, device: str) -> str:
        if device == "cuda" and not torch.cuda.is_available():
            raise ValueError("torch finds no CUDA device")
        return device

    @field_validator("tensorboard")
    @classmethod
    def _has_tensorboard(cls, wanted: bool) -> bool:
        if wanted and not find_spec("tensorboard"):
            raise ValueError("it needs a library: pip install tensorboard")
        return wanted

    def search(self, job: Job) -> Policy:
        stages: dict[str | type, int] = {StaticTarget: self.curriculum, "idm": int(self.curriculum * _IDM_SHARE)}
        logs: list[KVWriter] = []
        if self.tensorboard and job.folder:
            logs.append(TensorBoardOutputFormat(str(job.folder / time.strftime(f"{CURVES_PREFIX}%Y%m%d-%H%M%S"))))
        return train(
            job,
            self.algorithm,
            DenseReward(),
            environments=self.environments,
            hidden=(self.width, self.width),
            rehearsals=[] if job.policy else [Rehearsal(sut, n, DenseReward()) for sut, n in stages.items() if n],
            logs=logs,
            device="cpu" if self.device == "auto" and self.width < _WIDE else self.device,
            learning_rate=self.learning_rate,
            gamma=self.gamma,
            **self._settings(),
        )

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """Those that only this algorithm has."""


class Ppo(_Reinforcement):
    algorithm = PPO
    ranges = _Reinforcement.ranges | {"entropy": (1e-4, 0.1), "epochs": (2, 20)}

    curriculum: int = Field(12_000, ge=0, le=10**9)
    entropy: float = Field(0.01, ge=0)
    epochs: int = Field(8, ge=1, le=100)

    def _settings(self) -> dict[str, Any]:
        return {"n_steps": 32, "batch_size": 8 * self.environments, "n_epochs": self.epochs, "ent_coef": self.entropy}


class Sac(_Reinforcement):
    algorithm = SAC
    ranges = _Reinforcement.ranges | {"updates": (1, 8)}

    curriculum: int = Field(8_000, ge=0, le=10**9)
    updates: int = Field(1, ge=1, le=1024)  # after each decision of all the environments

    def _settings(self) -> dict[str, Any]:
        return {"gradient_steps": self.updates, "ent_coef": "auto_0.05", "tau": 0.02, "buffer_size": 200_000}
