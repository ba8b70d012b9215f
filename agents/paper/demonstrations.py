"""Stage 1's episodes: played through the meter, kept in the run, and read back from it."""

from pathlib import Path

import numpy as np

from carla_ast.episodes import Ending, Episodes
from carla_ast.errors import InputError
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import POINT_MASS, Array
from carla_ast.storage.run_folder import load_run

# What stands in the `adversary` column of a stored demonstration.
SCRIPTED, LLM_STEPS, LLM_PLANS = TEACHERS = ("scripted_demonstration", "llm_demonstration", "llm_plan_demonstration")


def require_pedestrians(world: World) -> None:
    if (world.bodies["dynamics"][world.adversaries] != POINT_MASS).any():
        raise InputError(
            f"This method steers only pedestrians, and the scenario {world.scenario.name!r} has a vehicle among its "
            "adversaries. Use --method guided, ppo or sac."
        )


def first_starts(job: Job, count: int) -> Array:
    starts = job.world.training_starts(job.seed)
    return starts[np.arange(count) % len(starts)]


def demonstrate(job: Job, trials: Trials) -> Results:
    results = job.meter.run(trials)
    for row in np.flatnonzero(results.episodes.endings != Ending.PLANNER_FAULT).tolist():
        job.meter.archive.keep(results.entry(row))
    return results


def stored_demonstrations(folder: Path) -> tuple[World, Episodes]:
    run = load_run(folder)
    entries = [entry for entry in run.entries.values() if entry.adversary in TEACHERS and not entry.fault]
    if not entries:
        raise InputError(f"The run in {folder} holds no demonstrations. A run of --method paper or llm does.")
    return run.world, run.records(entries)
