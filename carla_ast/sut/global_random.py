"""Making planners repeatable that draw from Python's or numpy's global generator.

Episodes in flight take turns, so the generators must be seeded before every call. That costs more than all the rest of
a step, so it is done only for planners whose source uses them.
"""

import linecache
import random
import re
import sys
from pathlib import Path

import numpy as np

_GLOBAL_DRAW = re.compile(
    r"\brandom\.(?!default_rng|[A-Z])\w+\(|from (numpy\.)?random import|import (numpy\.)?random as|\.rvs\("
)


def draws_globally(planner: type) -> bool:
    """Whether the files of the planner's methods do, or the modules that were imported from their folders."""
    methods = [member for base in planner.__mro__ for member in vars(base).values() if hasattr(member, "__code__")]
    files = {method.__code__.co_filename for method in methods}
    folders = tuple(str(Path(file).parent) for file in files if Path(file).is_file() and not _is_library(file))
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.startswith(folders) and file.endswith(".py") and not _is_library(file):
            files.add(file)
    return any(_GLOBAL_DRAW.search("".join(linecache.getlines(file))) for file in files)


def seed_globally(seed: int, moment: float) -> None:
    value = hash((seed, round(moment * 1e6), 0)) % 2**32
    random.seed(value)
    np.random.seed(value ^ 1)  # both are Mersenne Twisters, and should not run alike


def _is_library(file: str) -> bool:
    return file.startswith((sys.base_prefix + "/lib", str(Path(__file__).parents[1]))) or "-packages" in file
