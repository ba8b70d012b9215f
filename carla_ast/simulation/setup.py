"""All that it takes to open a simulator with the planner in it, here or in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from carla_ast.planning.loading import PlannerSpec, open_driver
from carla_ast.plugins import load_plugin
from carla_ast.scenario.world import World
from carla_ast.simulation.simulator import Simulator


@dataclass(frozen=True)
class Setup:
    world: World
    sut: PlannerSpec
    sut_args: Mapping[str, Any] = field(default_factory=dict)
    simulator: str = "twin"
    simulator_args: Mapping[str, Any] = field(default_factory=dict)

    def open(self) -> Simulator:
        """The caller closes it."""
        back_end = load_plugin("simulator", self.simulator)
        driver = open_driver(self.sut, self.sut_args, self.world)
        try:
            return back_end(self.world, driver, **self.simulator_args)
        except BaseException:
            driver.close()
            raise
