"""Planners, methods, simulators and rules by name. Ours and a company's own register alike, as entry points."""

import functools
import sys
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from carla_ast.errors import InputError

Group = Literal["planner", "method", "simulator", "rule"]


def known_names(group: Group) -> list[str]:
    return sorted(_registered(group, *sys.path).names)


def load_plugin(group: Group, name: str) -> Any:
    for entry in _registered(group, *sys.path):
        if entry.name.lower() == name.strip().lower():
            return entry.load()
    raise InputError(f"Unknown {group} {name!r}. Known {group}s: {', '.join(known_names(group))}.")


@functools.lru_cache(maxsize=16)
def _registered(group: Group, *_path: str) -> EntryPoints:
    """Looking reads a file of every installed package, so it is done again only if the import path has changed."""
    return entry_points(group=f"carla_ast.{group}s")
