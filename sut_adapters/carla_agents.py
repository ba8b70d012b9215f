"""Planners that live in CARLA: its navigation agents, its Traffic Manager, and Leaderboard agents."""

import os
from pathlib import Path

from carla_ast.carla_bridge.native import NativeDriver
from carla_ast.carla_bridge.plan import Agent
from carla_ast.errors import InputError
from carla_ast.scenario.world import World
from carla_ast.support.carla_python import carla_python

from .interpreters import find_interpreter, folders_in

BEHAVIORS = ("cautious", "normal", "aggressive")
# The variables that CARLA's and the Leaderboard's own instructions set, and the folder to import from under each.
ROOTS = {"CARLA_ROOT": "PythonAPI/carla", "SCENARIO_RUNNER_ROOT": "", "LEADERBOARD_ROOT": ""}


class Basic(NativeDriver):
    """BasicAgent, at the scenario's speed limit. It never brakes for a walker."""

    needs_carla_because = "BasicAgent reads CARLA's map and actors"

    def __init__(self, world: World, python: str = "", path: str = "") -> None:
        super().__init__(world, _hosted("NavigationHost", python, path, {}))


class Behavior(NativeDriver):
    needs_carla_because = "BehaviorAgent reads CARLA's map and actors"

    def __init__(self, world: World, behavior: str = "normal", python: str = "", path: str = "") -> None:
        if str(behavior).lower() not in BEHAVIORS:
            raise InputError(f"--sut-arg behavior={behavior}: expected one of {', '.join(BEHAVIORS)}.")
        super().__init__(world, _hosted("NavigationHost", python, path, {"behavior": behavior.lower()}))


class Autopilot(NativeDriver):
    needs_carla_because = "the Traffic Manager is a part of CARLA that drives through its server"

    def __init__(self, world: World) -> None:
        super().__init__(world, Agent())


class Leaderboard(NativeDriver):
    """`agent` is the agent's file and `config` what its `setup` receives."""

    needs_carla_because = "a Leaderboard agent sees through CARLA's cameras and other sensors"

    def __init__(self, world: World, agent: str, config: str = "", python: str = "", path: str = "") -> None:
        file = Path(str(agent)).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"--sut-arg agent={agent}: no such file.")
        options = {"agent": str(file), "config": str(config)}
        super().__init__(world, _hosted("LeaderboardHost", python, path, options, needs_rendering=True))


def _hosted(host: str, python: str, path: str, options: dict[str, str], needs_rendering: bool = False) -> Agent:
    interpreter, given = find_interpreter(python or carla_python()), folders_in(path)
    usual = [os.path.join(os.environ[root], folder) for root, folder in ROOTS.items() if os.environ.get(root)]
    source = str(Path(__file__).with_name("carla_hosts.py"))
    return Agent(source, host, interpreter, (*given, *usual), options, needs_rendering)
