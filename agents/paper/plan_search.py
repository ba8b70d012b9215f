"""Searching around given plans: the same legs in the same order, at other speeds, times and places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carla_ast.entries import COLLISION
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.support.noise import draw_seeds

from .behaviour_trees import BehaviourTrees
from .plans import NUMBERS

VARIED = "varied_plan"
_BATCH = 32
_SPREADS = (0.05, 0.15, 0.4)
_PLACE_SPREAD = 2.0  # m, at a spread of 1
_FROM_FAILURES = 0.7  # the share of variations, once there is a failure
# Speeds and times are scaled, so that a stop stays a stop and a turn a turn. Places are shifted.
_PLACES = np.array([name in ("y", "until_y") for name in NUMBERS])


@dataclass
class NearestPlan:
    """From any start, the plan of the nearest start that it knows."""

    starts: Array
    plans: Array

    def trials(self, world: World, starts: Array, seeds: Array) -> Trials:
        apart = (starts[:, None] - self.starts) / np.maximum(world.start_high - world.start_low, 1e-9)
        return Trials(BehaviourTrees(VARIED), starts, seeds, self.plans[(apart**2).sum(axis=(2, 3)).argmin(axis=1)])


def search_around(job: Job, given: Sequence[Results]) -> NearestPlan | None:
    """Until the budget is spent. Returns the plans that failed the planner, or the given ones if none did."""
    world, meter, rng = job.world, job.meter, job.rng
    originals = [
        pair for results in given for pair in zip(results.trials.starts, results.trials.parameters, strict=True)
    ]
    if not originals:
        return None

    def failures() -> list[tuple[Array, Array]]:
        names = VARIED, given[0].trials.adversary.name
        kept = meter.archive.best[COLLISION].values()
        return [(entry.record.starts[0], entry.parameters) for entry in kept if entry.adversary in names]

    while not meter.exhausted:
        found = failures()
        parents = [found if found and rng.random() < _FROM_FAILURES else originals for _ in range(_BATCH)]
        starts, plans = map(np.array, zip(*(pool[rng.integers(len(pool))] for pool in parents), strict=True))
        spread = rng.choice(_SPREADS, _BATCH)[:, None, None]
        starts += spread * (world.start_high - world.start_low) * rng.standard_normal(starts.shape)
        numbers = plans[..., 1:]
        change = spread[..., None] * rng.standard_normal(numbers.shape)
        numbers[:] = np.where(_PLACES, numbers + _PLACE_SPREAD * change, numbers * np.exp(change))
        starts = starts.clip(world.start_low, world.start_high)
        meter.run(Trials(BehaviourTrees(VARIED), starts, draw_seeds(rng, _BATCH), plans))
    return NearestPlan(*map(np.array, zip(*(failures() or originals), strict=True)))
