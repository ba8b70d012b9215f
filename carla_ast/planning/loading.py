"""From what the user gave as --sut to a driver."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from carla_ast.errors import InputError, PlannerError
from carla_ast.planning.batched import BatchedDriver
from carla_ast.planning.driver import Driver, planner_traceback
from carla_ast.planning.plain import PlainDriver
from carla_ast.plugins import load_plugin
from carla_ast.scenario.world import World

PlannerSpec = str | type


def open_driver(sut: PlannerSpec, arguments: Mapping[str, Any], world: World) -> Driver:
    planner = sut if isinstance(sut, type) else _load(sut)
    if isinstance(planner, type) and issubclass(planner, Driver):
        _check_arguments(sut, planner, world, **arguments)
        return planner(world, **arguments)
    if not hasattr(planner, "step") and not hasattr(planner, "step_batch"):
        raise InputError(f"The planner {describe_planner(sut)} has no method step(self, obs).")
    _check_arguments(sut, planner, **arguments)
    build = functools.partial(planner, **arguments)
    if not hasattr(planner, "step_batch"):
        return PlainDriver(world, build)
    try:
        return BatchedDriver(world, build())
    except (Exception, SystemExit) as error:
        raise PlannerError(
            f"The planner {describe_planner(sut)} failed to start:\n{planner_traceback(error)}"
        ) from None


def describe_planner(sut: PlannerSpec) -> str:
    return f"{sut.__module__}:{sut.__qualname__}" if isinstance(sut, type) else sut


def _check_arguments(sut: PlannerSpec, planner: Any, /, *given: Any, **arguments: Any) -> None:
    if not isinstance(planner, type):
        raise InputError(f"The planner must be a class, not {planner!r:.100}.")
    signature = inspect.signature(planner)
    try:
        signature.bind(*given, **arguments)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[len(given) :]) or "none"
        raise InputError(f"--sut-arg for {describe_planner(sut)}: {error}. Its settings: {known}.") from None


def _load(spec: str) -> Any:
    if not isinstance(spec, str):
        return spec
    source, _, name = spec.rpartition(":")
    if spec.endswith(".py"):
        raise InputError(f"Name the planner's class too, as in {spec}:MyPlanner.")
    if not source:
        try:
            return load_plugin("planner", name)
        except InputError as error:
            raise InputError(f"{error} Give your own as file.py:Class or module:Class.") from None
    is_file = source.endswith(".py")
    if is_file and not Path(source).expanduser().is_file():
        raise InputError(f"The planner's file {source} does not exist.")
    try:
        module = _import_file(Path(source).expanduser().resolve()) if is_file else _import_module(source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and not is_file and f"{source}.".startswith(f"{error.name}."):
            raise InputError(f"The planner's module {source!r} is not installed, nor in this folder.") from None
        raise PlannerError(f"The planner {spec} failed to import:\n{planner_traceback(error)}") from None
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type) and hasattr(value, "step")]
        raise InputError(f"{source} has no class {name!r}. Its planners: {', '.join(classes) or 'none'}.")
    return getattr(module, name)


def _import_module(name: str) -> ModuleType:
    # Last on the path, so that a folder here never hides an installed package, such as CARLA's `agents`.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    # First on the path, as when the file is run as a script, so that it finds its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    name = f"carla_ast_planner_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source, since cached bytecode misses an edit made within the same second.
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module
