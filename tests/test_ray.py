import subprocess
import sys
from pathlib import Path

import pytest
from planners import MY_PLANNER
from ray_cluster import ray_cluster

import carla_ast
from carla_ast import InputError

pytest.importorskip("ray")

_JOB = """
import sys
import numpy as np
import ray
from planners import MY_PLANNER, gather, play_with, some_trials
import carla_ast
from carla_ast.scenario.world import World
from carla_ast.execution.opening import open_runner
from carla_ast.simulation.setup import Setup

address, folder = sys.argv[1:]
options = {"method": "mutation", "steps": 5000, "quiet": True}
carla_ast.run("crosswalk", MY_PLANNER, workers=2, ray=address, out=f"{folder}/there", **options)
carla_ast.run("crosswalk", MY_PLANNER, workers=0, out=f"{folder}/here", **options)

class Saboteur:
    # It takes down its worker, once.
    def reset(self, scene):
        import os, pathlib
        mark = pathlib.Path(folder, "sabotaged")
        if scene.seed == 9 and not mark.exists():
            mark.touch()
            os.kill(os.getppid(), 9)

    def step(self, obs):
        return carla_ast.Control(obs.time)

world = World(carla_ast.load_scenario("crosswalk"))
trials, runner = some_trials(world, 12), open_runner(Setup(world, Saboteur), 1, address)
played = gather(runner, trials)
runner.close()
assert played.reruns >= 1 and not played.faults
assert np.array_equal(played.episodes.states, play_with(world, Saboteur, trials, workers=0).episodes.states)
"""


def test_a_cluster_finds_the_same_failures_and_survives_a_lost_worker(tmp_path):
    with ray_cluster(cpus=2) as (address, environment):
        command = [sys.executable, "-c", _JOB, address, tmp_path]
        subprocess.run(command, cwd=Path(__file__).parent, env=environment, check=True, timeout=400)
    here, there = (carla_ast.load_run(tmp_path / name) for name in ("here", "there"))
    assert here.failures
    assert [entry.record.states.tolist() for entry in there.failures] == [
        entry.record.states.tolist() for entry in here.failures
    ]


def test_an_address_without_a_port_is_refused(tmp_path):
    with pytest.raises(InputError, match="HOST:PORT"):
        carla_ast.run("crosswalk", MY_PLANNER, ray="127.0.0.1", out=tmp_path)
