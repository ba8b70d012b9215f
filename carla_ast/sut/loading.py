"""From a planner and its settings to a driver, in this process or another."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError
from carla_ast.scenario.world import World
from carla_ast.sut.building import build_driver
from carla_ast.sut.driver import Driver
from carla_ast.sut.hosted import HostedDriver
from carla_ast.sut.program import Program, split_command
from carla_ast.sut.protocol import CommandDriver
from carla_ast.sut.specs import (
    PlannerSpec,
    check_planner,
    command_of,
    describe_planner,
    is_plain,
    is_subclass,
    load_planner,
)

_STEP_TIMEOUT, _LONGEST_TIMEOUT = 10.0, 1_000_000  # s


def open_driver(
    sut: PlannerSpec,
    arguments: Mapping[str, Any],
    world: World,
    isolated: bool = False,
    log: Path | None = None,
) -> Driver:
    """With `isolated`, a Python planner that might crash or hang gets a process of its own, as a command does."""
    timeout, arguments = step_timeout(arguments), {key: arguments[key] for key in arguments if key != "step_timeout"}
    if (command := command_of(sut)) is not None:
        return CommandDriver(world, f"cmd:{command}", Program(split_command(command), arguments), timeout, log)
    name = describe_planner(sut)
    if is_subclass(sut, Program):
        check_planner(name, program := load_planner(sut), **arguments)
        return CommandDriver(world, name, program(**arguments), timeout, log)
    if isolated and needs_process(sut):
        return HostedDriver(world, sut, arguments, timeout, log)
    return build_driver(name, load_planner(sut), arguments, world)


def step_timeout(arguments: Mapping[str, Any]) -> float:
    """This one setting is ours, and never reaches the planner."""
    timeout = arguments.get("step_timeout", _STEP_TIMEOUT)
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(
            f"--sut-arg step_timeout must be seconds above 0, up to {_LONGEST_TIMEOUT:,}, not {timeout!r}."
        )
    return timeout


def needs_process(sut: PlannerSpec) -> bool:
    """All do but our own batched planners and drivers."""
    if os.name != "posix":
        return False
    if isinstance(sut, str) and ":" in sut:
        return True
    planner = load_planner(sut)
    return (
        is_plain(planner)
        or is_subclass(sut, Program)
        or not getattr(planner, "__module__", "").startswith("carla_ast.")
    )
