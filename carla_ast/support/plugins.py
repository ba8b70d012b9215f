"""Planners, methods, simulators and rules by name. Ours and a company's own register alike, as entry points."""

from importlib.metadata import entry_points
from typing import Any, Literal

from carla_ast.errors import InputError

Group = Literal["planner", "method", "simulator", "rule"]


def known_names(group: Group) -> list[str]:
    return sorted(entry_points(group=f"carla_ast.{group}s").names)


def load_plugin(group: Group, name: str) -> Any:
    for entry in entry_points(group=f"carla_ast.{group}s"):
        if entry.name.lower() == name.strip().lower():
            return entry.load()
    raise InputError(f"Unknown {group} {name!r}. Known {group}s: {', '.join(known_names(group))}.")
