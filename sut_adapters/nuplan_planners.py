"""Any planner written for nuPlan, run in its own environment. docs/nuplan.md says how to use it."""

import os
import sys
from typing import Any

from carla_ast.errors import InputError

from .interpreters import HostedProgram

_TRACKERS = ("default", "lqr")
# A planner's matrices are small, so that more threads only compete with the other workers.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class NuPlan(HostedProgram):
    def __init__(
        self, /, planner: str, python: str = sys.executable, path: str = "", tracker: str = "default", **overrides: Any
    ) -> None:
        """`planner` is the name or the path of a Hydra config, or `module:Class`."""
        if not isinstance(planner, str) or not planner.strip():
            raise InputError(f"--sut-arg planner={planner}: give a config's name or path, or module:Class.")
        if tracker not in _TRACKERS:
            raise InputError(f"--sut-arg tracker={tracker}: choose {' or '.join(_TRACKERS)}.")
        settings = {"planner": planner.strip(), "tracker": tracker, "overrides": overrides}
        super().__init__("nuplan_host.py", python, path, settings, _environment())


def _environment() -> dict[str, str]:
    # Any one of the limits counts as the user's choice, since the libraries fall back on OpenMP's.
    threads = {} if any(name in os.environ for name in _THREAD_LIMITS) else dict.fromkeys(_THREAD_LIMITS, "1")
    # A planner may depend on the order of a set of strings, which must then be the same in every process.
    return threads | {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}
