"""Planners that misbehave on request, and the means to play them."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.episodes import Episodes
from carla_ast.execution.opening import open_runner
from carla_ast.execution.runner import Played
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials

EXAMPLES = Path(__file__).parents[1] / "examples"
MY_PLANNER = f"{EXAMPLES / 'my_planner.py'}:MyPlanner"
LINE_PLANNER = f"cmd:'{sys.executable}' '{EXAMPLES / 'line_planner.py'}'"
_UNRULY = Path(__file__).with_name("unruly_planner.py")
UNRULY_CLASS, UNRULY_COMMAND = f"{_UNRULY}:Unruly", f"cmd:'{sys.executable}' '{_UNRULY}'"


def compiled(source, folder):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    flags = ["-std=c++17", "-Wall", "-Werror", "-ffp-contract=off", "-I", EXAMPLES / "cpp"]
    subprocess.run(["g++", *flags, source, "-o", folder / "planner"], check=True)
    return f"cmd:'{folder / 'planner'}'"


def some_trials(world, count, seed=0):
    """Pedestrians that wander into the road. The episodes' seeds count from 0."""
    rng = np.random.default_rng(seed)
    legs = rng.uniform([0, -1, -0.5], [3, 1, 1.5], (count, world.actors, 3, 3))
    return Trials(Manoeuvres(), world.draw_starts(rng, count), np.arange(count), legs)


def gather(runner, trials, budget=np.inf):
    parts, faults = [], {}
    for played in runner.play(trials, budget):
        faults |= {sum(part.episodes.size for part in parts) + row: text for row, text in played.faults.items()}
        parts.append(played)
    return Played(Episodes.join([part.episodes for part in parts]), faults, sum(part.reruns for part in parts))


def play_with(world, sut, trials, workers=1, budget=np.inf, log=None, **settings):
    with closing(open_runner(Setup(world, sut, settings, log=log), workers)) as runner:
        return gather(runner, trials, budget)
