"""Any planner written for nuPlan, run in its own environment. docs/nuplan.md says how to use it."""

import sys
from typing import Any

from carla_ast.errors import InputError

from .interpreters import HostedProgram, stated_traits

_TRACKERS = ("default", "lqr")


class NuPlan(HostedProgram):
    def __init__(
        self, /, planner: str, python: str = sys.executable, path: str = "", tracker: str = "default", **overrides: Any
    ) -> None:
        """`planner` is the name or the path of a Hydra config, or `module:Class`."""
        if not isinstance(planner, str) or not planner.strip():
            raise InputError(f"--sut-arg planner={planner}: give a config's name or path, or module:Class.")
        if tracker not in _TRACKERS:
            raise InputError(f"--sut-arg tracker={tracker}: choose {' or '.join(_TRACKERS)}.")
        settings = {
            "planner": planner.strip(),
            "tracker": tracker,
            "traits": stated_traits(overrides),
            "overrides": overrides,
        }
        super().__init__("nuplan_host.py", python, path, settings)
