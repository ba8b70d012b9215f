"""From what the user gave as --sut to the planner's class."""

import importlib
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from carla_ast.errors import InputError, PlannerError
from carla_ast.support.plugins import known_names, load_plugin
from carla_ast.support.text import visible
from carla_ast.sut.decider import planner_traceback

PlannerSpec = str | type
_OWN_FORMS = "file.py:Class, module:Class or cmd:COMMAND"


def command_of(sut: PlannerSpec) -> str | None:
    prefix, colon, command = sut.partition(":") if isinstance(sut, str) else ("", "", "")
    return command if colon and prefix.strip().lower() == "cmd" else None


def describe_planner(sut: PlannerSpec) -> str:
    return visible(f"{sut.__module__}:{sut.__qualname__}" if isinstance(sut, type) else str(sut))


def is_same_planner(first: PlannerSpec, second: PlannerSpec) -> bool:
    """However the name, the file's path or the command's spaces were typed."""
    return _identity(describe_planner(first)) == _identity(describe_planner(second))


def _identity(spec: str) -> tuple[object, ...]:
    if (command := command_of(spec)) is not None:
        return "cmd", *(os.path.realpath(word) if os.path.isfile(word) else word for word in command.split())
    source, _, name = spec.strip().rpartition(":")
    if source.endswith(".py"):
        return os.path.realpath(os.path.expanduser(source)), name
    return (source, name) if source else (name.lower(),)


def is_subclass(sut: PlannerSpec, base: type) -> bool:
    """Of a class or a named planner. A user's file is not imported to find out, since that may crash or hang."""
    is_name = isinstance(sut, str) and sut.strip().lower() in map(str.lower, known_names("planner"))
    planner = load_planner(sut) if is_name else sut
    return isinstance(planner, type) and issubclass(planner, base)


def is_plain(planner: Any) -> bool:
    return hasattr(planner, "step") and not hasattr(planner, "step_batch")


def check_planner(name: str, planner: Any, /, *given: Any, **arguments: Any) -> None:
    """That it is a class which can be built from these."""
    if not isinstance(planner, type):
        raise InputError(f"The planner must be a class, not {planner!r:.100}.")
    signature = inspect.signature(planner)
    try:
        signature.bind(*given, **arguments)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[len(given) :]) or "none"
        raise InputError(f"--sut-arg for {name}: {error}. Its settings: {known}.") from None


def load_planner(spec: PlannerSpec) -> Any:
    """The planner's class, not yet built. A command has none, and is returned as it is."""
    if not isinstance(spec, str) or command_of(spec) is not None:
        return spec
    spec = spec.strip()
    source, _, name = spec.rpartition(":")
    if spec.endswith(".py"):
        raise InputError(f"Name the planner's class too, as in {spec}:MyPlanner.")
    if not source:
        try:
            return load_plugin("planner", name)
        except InputError as error:
            own = "" if name.lower() in known_names("planner") else f" Give your own as {_OWN_FORMS}."
            raise InputError(f"{error}{own}") from None
    is_file = source.endswith(".py")
    if is_file and not Path(source).expanduser().is_file():
        raise InputError(
            f"The planner's file {source} does not exist: looked for {Path(source).expanduser().resolve()}."
        )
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
