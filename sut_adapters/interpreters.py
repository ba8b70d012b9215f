"""Starting one of our scripts under the interpreter that a planner is installed in."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from carla_ast.errors import InputError
from carla_ast.sut.decider import Traits
from carla_ast.sut.program import Program

# A planner's matrices are small, so that more threads only compete with the other workers.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def find_interpreter(python: object) -> str:
    if not (found := shutil.which(os.path.expanduser(str(python)))):
        raise InputError(f"--sut-arg python={python}: no such program.")
    return found


def folders_in(path: object) -> list[str]:
    return [os.path.expanduser(folder) for folder in str(path).split(os.pathsep) if folder]


def stated_traits(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes out of the settings those that belong in the greeting."""
    stated = {name: settings.pop(name) for name in Traits._fields if name in settings}
    Traits.of(SimpleNamespace(**stated))
    return stated


class HostedProgram(Program):
    def __init__(self, script: str, python: str, path: str, settings: Mapping[str, Any]) -> None:
        """`script` is in the folder `hosts`. `path` has further folders to import from, as PYTHONPATH does."""
        for folder in (folders := folders_in(path)):
            if not os.path.isdir(folder):
                raise InputError(f"--sut-arg path={path}: there is no folder {folder}.")
        imports = os.pathsep.join(folders + folders_in(os.environ.get("PYTHONPATH", "")))
        command = [find_interpreter(python), str(Path(__file__).parent / "hosts" / script)]
        # Any one of the limits counts as the user's choice, since the libraries fall back on OpenMP's.
        threads = {} if os.environ.keys() & _THREAD_LIMITS else dict.fromkeys(_THREAD_LIMITS, "1")
        # A planner may depend on the order of a set of strings, which must then be the same in every process.
        hash_seed = os.environ.get("PYTHONHASHSEED", "0")
        super().__init__(command, settings, {"PYTHONPATH": imports, "PYTHONHASHSEED": hash_seed, **threads})
