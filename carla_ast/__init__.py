"""Find out how a driving planner fails around pedestrians."""

from importlib import import_module
from typing import Any

from carla_ast.errors import CarlaAstError, InputError, PlannerError, SimulatorError
from carla_ast.sut.contract import Control, Observation, Scene

__all__ = ["CarlaAstError", "Control", "InputError", "Observation", "PlannerError", "Scene", "SimulatorError"]

_COMMANDS = "bench calibrate check compare doctor export ncap replay report run sites tune validate"

# Imported on first use, so that a planner's `from carla_ast import Control` and `carla-ast --help` stay quick.
_LAZY = {name: f"commands.{name}" for name in _COMMANDS.split()} | {
    "AdversaryEnv": "adversary.environments",
    "AdversaryVectorEnv": "adversary.environments",
    "CarlaAdversary": "carla_bridge.plugin",
    "Episodes": "episodes",
    "Rule": "judging.rule",
    "Violation": "entries",
    "World": "scenario.world",
    "blank_assessments": "judging.rule",
    "Run": "storage.run_folder",
    "Trajectory": "sut.contract",
    "copy_scenario": "commands.scenarios",
    "list_scenarios": "commands.scenarios",
    "load_policy": "storage.policy_file",
    "load_run": "storage.run_folder",
    "load_scenario": "scenario.files",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY])
