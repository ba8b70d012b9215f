"""The twin's speed in traffic, in CPU time on one core: beside highway-env, and as the actors grow in number."""

import time
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.judging.judge import judge
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.support.noise import draw_seeds

_STEP, _LANES, _SPACING = 0.1, 3, 40.0
_ACTORS = (2, 5, 10, 20)


def speed_beside_highway_env(quick: bool) -> dict[str, dict[str, str]]:
    seconds = 0.2 if quick else 3.0
    ours = _STEP / _seconds_a_step(5, seconds)
    rows = {"twin, step 0.1 s": {"speed": f"{ours:,.0f}", "twin is faster by": ""}}
    if not find_spec("highway_env"):
        return rows | {"highway-env": {"speed": "not installed", "twin is faster by": ""}}
    for frequency in (10, 5):
        theirs = _highway_env_speed(frequency, seconds)
        cells = {"speed": f"{theirs:,.0f}", "twin is faster by": f"{ours / theirs:,.0f}"}
        rows[f"highway-fast-v0, step {1 / frequency} s"] = cells
    return rows


def cost_by_actors(quick: bool) -> dict[str, dict[str, str]]:
    costs = {actors: _seconds_a_step(actors, 0.1 if quick else 1.5) for actors in _ACTORS}
    return {
        f"{actors} vehicles": {"µs": f"{cost * 1e6:.2f}", "µs a vehicle": f"{cost * 1e6 / actors:.2f}"}
        for actors, cost in costs.items()
    }


def _motorway(vehicles: int) -> World:
    """The ego, an adversary, and background traffic spread over the lanes."""
    others: list[Any] = [
        {
            "kind": "vehicle",
            "adversary": index == 1,
            "start": {"x": _SPACING * (1 + index // _LANES), "y": 3.75 + 3.5 * (index % _LANES), "speed": (18, 24)},
        }
        for index in range(1, vehicles)
    ]
    road = {"lanes": _LANES, "oncoming_lanes": 0, "speed_limit": 25}
    fields = {"name": "motorway", "step": _STEP, "passed_by": None, "road": road, "actors": others}
    return World(Scenario.model_validate(fields | {"ego": {"start": {"x": 0, "speed": (20, 25)}}}))


def _seconds_a_step(vehicles: int, seconds: float) -> float:
    """With `mobil` at the wheel, an adversary that changes lanes, and every episode judged."""
    world, rng = _motorway(vehicles), np.random.default_rng(0)
    with closing(Setup(world, "mobil").open()) as twin:

        def batch() -> int:
            count = twin.capacity
            legs = rng.uniform((1, 18, 3.75), (4, 26, 10.75), (count, world.actors, 3, 3))
            episodes = play(twin, Trials(Manoeuvres(), world.draw_starts(rng, count), draw_seeds(rng, count), legs))
            judge(world, episodes)
            return int(episodes.steps.sum())

        batch()  # loads the kernels
        steps, began = 0, time.process_time()
        while (spent := time.process_time() - began) < seconds:
            steps += batch()
    return spent / steps


def _highway_env_speed(frequency: int, seconds: float) -> float:
    """In its favour, it observes and decides only once a second."""
    config = {"vehicles_count": 4, "simulation_frequency": frequency, "policy_frequency": 1}
    with closing(gymnasium.make("highway_env:highway-fast-v0", config=config)) as env:
        env.reset(seed=0)
        simulated, began = 0, time.process_time()
        while (spent := time.process_time() - began) < seconds:
            *_, terminated, truncated, _ = env.step(1)  # keep the lane
            simulated += 1
            if terminated or truncated:
                env.reset()
    return simulated / spent
