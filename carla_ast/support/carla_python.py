"""The interpreter for CARLA's client library, which has no build for a Python after 3.12."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from carla_ast.errors import InputError

VARIABLE = "CARLA_PYTHON"
_HOW = "With Python 3.12, make an environment that has carla==0.9.16, numpy and opencv-python-headless"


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
    raise InputError(f"CARLA and maps need CARLA's client library. {_HOW}, and set {VARIABLE} to its python.")
