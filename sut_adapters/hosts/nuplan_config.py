"""From the user's name for a planner, and their overrides, to its Hydra config."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hydra
from line_protocol import Message, SettingError
from nuplan.common.actor_state.vehicle_parameters import VehicleParameters
from omegaconf import DictConfig, ListConfig, OmegaConf

# Where a package or a checkout keeps its planners' configs. The first is the devkit's own layout.
_CONFIG_FOLDERS = ("planning/script/config/simulation/planner", "config/simulation/planner", "config/planner")


def load_config(planner: str, overrides: Message, vehicle: VehicleParameters) -> DictConfig:
    """The planner's node, in a tree laid out as nuPlan's so that its interpolations resolve."""
    if planner.endswith(".yaml"):
        root = _read(Path(planner).expanduser())
    elif ":" in planner:
        root = {"planner": {"planner": {"_target_": planner.replace(":", "."), "_convert_": "all"}}}
    else:
        root = _read(_find(planner))
    nodes = root["planner"]
    names = [name for name in nodes if isinstance(nodes[name], dict) and "_target_" in nodes[name]]
    if len(names) != 1:
        raise SettingError(f"{planner} must describe one planner with a _target_, and describes {len(names)}.")
    car = {name: getattr(vehicle, name) for name in inspect.signature(VehicleParameters).parameters}
    car["_target_"] = f"{VehicleParameters.__module__}.VehicleParameters"
    root["scenario_builder"] = {**root.get("scenario_builder", {}), "vehicle_parameters": car}
    config = OmegaConf.create(root).planner[names[0]]
    for key, value in overrides.items():
        _override(config, key, value)
    return config


def target_of(node: DictConfig) -> Any:
    try:
        return hydra.utils.get_method(node["_target_"])
    except Exception as error:
        hint = "Folders to import from go in --sut-arg path=FOLDER:FOLDER."
        raise SettingError(f"Cannot import {node['_target_']}: {explain(error)}. {hint}") from None


def parameters_of(target: Any) -> list[inspect.Parameter]:
    if isinstance(target, type):  # a planner's own signature is that of AbstractPlanner.__new__, which takes anything
        constructor = inspect.getattr_static(target, "__init__")
        return [] if constructor is object.__init__ else list(inspect.signature(constructor).parameters.values())[1:]
    return list(inspect.signature(target).parameters.values())


def explain(error: BaseException) -> str:
    """The first line of the error at the root, which Hydra wraps in several of its own."""
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0].rstrip(". ")


def _read(file: Path) -> Message:
    if not file.is_file():
        raise SettingError(f"There is no file {file}.")
    # The devkit pins Hydra 1.1, and later ones warn unless they are given a version_base.
    versioned = "version_base" in inspect.signature(hydra.initialize_config_dir).parameters
    version: Message = {"version_base": None} if versioned else {}
    try:
        with hydra.initialize_config_dir(str(file.parent.resolve()), **version):
            content = OmegaConf.to_container(hydra.compose(file.name))
    except Exception as error:
        raise SettingError(f"Cannot read {file}: {explain(error)}.") from None
    if "_target_" in content:
        return {"planner": {file.stem: content}}
    is_whole_simulation = isinstance(content.get("planner"), dict) and "_target_" not in content["planner"]
    return content if is_whole_simulation else {"planner": content}


def _find(name: str) -> Path:
    known: dict[str, Path] = {}
    for root in dict.fromkeys(_roots()):
        for folder in _CONFIG_FOLDERS:
            for file in sorted((root / folder).glob("*.yaml")):
                known.setdefault(file.stem, file)
    if name not in known:
        raise SettingError(
            f"There is no planner config named {name}. Those found: {', '.join(sorted(known)) or 'none'}. "
            "Add its checkout to --sut-arg path, or give the path of its .yaml file, or module:Class."
        )
    return known[name]


def _roots() -> Iterator[Path]:
    """Every import folder and package, in the order of importing. None is imported."""
    for entry in map(Path, sys.path):
        yield entry
        yield from sorted(entry.glob("*/"))
    for distribution in importlib.metadata.distributions():  # one installed as editable may be in none of those
        for name in filter(str.isidentifier, (distribution.read_text("top_level.txt") or "").split()):
            if name not in sys.modules and (spec := importlib.util.find_spec(name)):
                yield from map(Path, spec.submodule_search_locations or ())
    yield from map(Path, sys.modules["nuplan"].__path__)


def _override(config: DictConfig, key: str, value: Any) -> None:
    node, parts = config, key.split(".")
    for depth, part in enumerate(parts):
        is_last = depth == len(parts) - 1
        known, takes_any = _keys(node, may_add=is_last)
        if part not in known and not takes_any:
            owner = ".".join(parts[:depth]) or "the planner"
            raise SettingError(
                f"--sut-arg {key}: {owner} has no setting {part}. Its settings: {', '.join(known) or 'none'}."
            )
        index = int(part) if isinstance(node, ListConfig) else part
        try:
            if is_last:
                node[index] = _like(OmegaConf.select(node, part), value)
            else:
                node = node[index]
        except Exception as error:
            raise SettingError(f"--sut-arg {key}: {explain(error)}.") from None


def _like(old: Any, new: Any) -> Any:
    """A user writes 8 for 8.0, and some planners tell a number from a list by asking whether it is a float."""
    return float(new) if isinstance(old, float) and type(new) is int else new


def _keys(node: Any, may_add: bool) -> tuple[list[str], bool]:
    """The keys that can be set, and whether any other can. A config may leave out what has a default."""
    if isinstance(node, ListConfig):
        return [str(index) for index in range(len(node))], False
    if not isinstance(node, DictConfig):
        return [], False
    parameters = parameters_of(target_of(node)) if may_add and "_target_" in node else []
    named = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    keys = [str(key) for key in dict.fromkeys([*node, *named]) if not str(key).startswith("_")]
    return keys, any(each.kind is each.VAR_KEYWORD for each in parameters)
