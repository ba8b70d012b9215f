"""The base of planners that live in CARLA: they read its world and work the pedals themselves."""

import numpy as np

from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.sut.contract import Observations
from carla_ast.sut.driver import Driver
from carla_ast.sut.specs import PlannerSpec, is_subclass

from .plan import Agent


class NativeDriver(Driver):
    """To the record it is a driver like any other, whose calls are counted. `CarlaSimulator` starts its `agent`."""

    needs_carla_because: str  # the twin refuses it with this reason

    def __init__(self, world: World, agent: Agent) -> None:
        super().__init__(world)
        self.agent = agent

    def _reset(self, slots: Array, seeds: Array) -> None:
        """The agent is prepared when the ego is spawned."""

    def _decide(self, seen: Observations) -> Array:
        return np.zeros((len(seen.slots), 2))


def lives_in_carla(sut: PlannerSpec) -> bool:
    return is_subclass(sut, NativeDriver)
