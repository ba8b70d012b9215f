"""The interpreter for CARLA's client library, which has no build for a Python after 3.12."""

import os
import platform
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from carla_ast.errors import InputError

VARIABLE = "CARLA_PYTHON"
_PLATFORMS = {("Linux", "x86_64"), ("Windows", "AMD64")}  # that the client is built for, as setup.py has them too
_NEWEST_PYTHON = {"0.9.15": "3.10", "0.9.16": "3.12"}  # by the client's version


def carla_python() -> str:
    """The one that the user names; else ours, if it has the client; else the one that the launch scripts set up."""
    if named := os.environ.get(VARIABLE):
        if not (found := shutil.which(os.path.expanduser(named))):
            raise InputError(f"{VARIABLE}={named}: no such program.")
        return os.path.abspath(found)
    if find_spec("carla"):
        return sys.executable
    if (beside := Path(sys.prefix, "carla", "bin", "python")).exists():
        return str(beside)
    raise InputError(f"CARLA and maps need CARLA's client library. {how_to_get_client()}")


def how_to_get_client(version: str = "0.9.16") -> str:
    system, machine = platform.system(), platform.machine()
    if (system, machine) not in _PLATFORMS:
        return (
            f"It is published only for Linux and Windows on x86-64, and this is {system.replace('Darwin', 'macOS')} "
            f"on {machine}. Use such a machine, to which a run's folder can be copied, or build the client from "
            f"source and set {VARIABLE} to a python that has it."
        )
    return (
        f"In an environment of Python {_NEWEST_PYTHON[version]}, run "
        f"`pip install carla=={version} numpy opencv-python-headless`, and set {VARIABLE} to its python."
    )
