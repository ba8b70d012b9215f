"""A method is only "what to try next"."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from carla_ast.adversary.policy import Policy
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.search.investigation import Investigation
from carla_ast.search.meter import Meter
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.support.strict import Strict


class Strategy(Protocol):
    """What a method has learned: a way to play from any start. A Policy is one, and the only one that is saved."""

    def trials(self, world: World, starts: Array, seeds: Array) -> Trials: ...


@dataclass
class Job:
    """What a method works with. After --resume, `meter.archive` already holds the earlier episodes."""

    setup: Setup
    meter: Meter
    investigation: Investigation
    seed: int
    rng: np.random.Generator
    policy: Policy | None = None  # one to start from
    folder: Path | None = None  # the run's, if it is stored
    curves: dict[str, list[float]] = field(default_factory=dict)
    played: list[Results] = field(default_factory=list)  # on this planner, before the method began
    notes: dict[str, float | str] = field(default_factory=dict)

    @property
    def world(self) -> World:
        return self.setup.world


class Method(Strict):
    """Its fields are its --method-arg settings."""

    learns: ClassVar[bool] = False  # it returns a Strategy, so some of the budget is kept to evaluate that
    explains: ClassVar[bool] = True  # further episodes may be played after it, to establish causes and show them
    investigates: ClassVar[bool] = False  # it establishes causes as it goes, and evaluating it matters less

    def prepare(self, job: Job) -> None:
        """Read and refuse bad input, before the run's folder is touched."""

    @abstractmethod
    def search(self, job: Job) -> Strategy | None:
        """Ask `job.meter` for episodes until it is exhausted."""

    def explore(self, job: Job) -> None:
        """Spend the budget on episodes alone and learn no strategy, if the method can do that.

        A run calls it after `search`, with the steps that the evaluation has left. `check` calls nothing else.
        """
