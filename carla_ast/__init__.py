"""Find out how a driving planner fails around pedestrians."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from carla_ast.errors import CarlaAstError, InputError, PlannerError, SimulatorError
from carla_ast.planning.contract import Control, Observation, Scene

if TYPE_CHECKING:
    from carla_ast.commands.run import run
    from carla_ast.scenario.files import load_scenario
    from carla_ast.storage.policy_file import load_policy
    from carla_ast.storage.run_folder import Run, load_run

# Imported on first use, so that a planner's `from carla_ast import Control` and `carla-ast --help` stay quick.
_LAZY = {
    "Run": "storage.run_folder",
    "load_policy": "storage.policy_file",
    "load_run": "storage.run_folder",
    "load_scenario": "scenario.files",
    "run": "commands.run",
}

__all__ = [
    "CarlaAstError",
    "Control",
    "InputError",
    "Observation",
    "PlannerError",
    "Run",
    "Scene",
    "SimulatorError",
    "load_policy",
    "load_run",
    "load_scenario",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
