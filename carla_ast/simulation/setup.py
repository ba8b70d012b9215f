"""All that it takes to open a simulator with the planner in it, here or in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from carla_ast.masking import known_secrets, remember
from carla_ast.scenario.world import World
from carla_ast.simulation.simulator import Simulator
from carla_ast.support.plugins import load_plugin
from carla_ast.support.secrets import conceal, remember_environment, resolve, resolve_command
from carla_ast.sut.loading import open_driver
from carla_ast.sut.specs import PlannerSpec, command_of

PLANNER_LOG = "planner.log"  # in a run's folder


def resolved_planner(sut: PlannerSpec, arguments: Mapping[str, Any]) -> tuple[PlannerSpec, Mapping[str, Any]]:
    """As it is to be started. Its secrets, and those of the environment that it inherits, are masked from now on."""
    conceal([sut, arguments])
    remember_environment()
    command = command_of(sut)
    return resolve(sut) if command is None else f"cmd:{resolve_command(command)}", resolve(arguments)


@dataclass(frozen=True)
class Setup:
    world: World
    sut: PlannerSpec
    secrets: frozenset[str] = field(default=frozenset(), repr=False, kw_only=True)  # for a worker to mask
    sut_args: Mapping[str, Any] = field(default_factory=dict)
    simulator: str = "twin"
    simulator_args: Mapping[str, Any] = field(default_factory=dict)
    log: Path | None = None  # for what a planner in another process prints; else our standard error

    def __post_init__(self) -> None:
        """References to the environment are followed here, since a worker on another machine has its own."""
        conceal(self.simulator_args)  # for the secrets that it learns
        sut, sut_args = resolved_planner(self.sut, self.sut_args)
        object.__setattr__(self, "sut", sut)
        object.__setattr__(self, "sut_args", sut_args)
        object.__setattr__(self, "simulator_args", resolve(self.simulator_args))
        object.__setattr__(self, "secrets", self.secrets | known_secrets())

    def open(self, isolated: bool = False) -> Simulator:
        """The caller closes it. With `isolated`, a user's Python planner runs in a process of its own."""
        remember(*self.secrets - known_secrets())
        back_end = load_plugin("simulator", self.simulator)
        driver = open_driver(self.sut, self.sut_args, self.world, isolated, self.log)
        try:
            return back_end(self.world, driver, **self.simulator_args)
        except BaseException:
            driver.close()
            raise
