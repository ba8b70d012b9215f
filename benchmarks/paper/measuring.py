"""One run of the benchmark, and what the tables and figures need of it. Each is kept in a file, to resume from."""

import hashlib
import time
import timeit
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from carla_ast.adversary.policy import Policy
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import Results
from carla_ast.metrics.diversity import PATHS_KEPT
from carla_ast.metrics.rss import rss_timeline
from carla_ast.results.summary import Evaluation, Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import FIXED_STARTS, World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.state import EGO, VS, Array
from carla_ast.support.atomic import replacing

WINDOW = 50  # episodes


class PaperSearch(NamedTuple):
    method: str
    arguments: tuple[tuple[str, Any], ...] = ()
    sut: str = "idm"
    scenario: str = "crosswalk"
    observation_noise: float = 0.0


class Timeline(BaseModel):
    times: list[float]
    ego_speeds: list[float]
    dangerous: list[bool]
    improper: list[bool]


class Measurement(BaseModel):
    evaluation: Evaluation
    kinds: int  # of avoidable failure, in the whole run
    planner_steps: int
    curve: list[float]  # mean reward per step, of each training episode
    notes: dict[str, float | str]
    steps_a_second: float | None  # of CPU time, once training is under way
    seconds_a_decision: float | None  # of the trained policy
    tracks: list[list[list[float]]]  # the pedestrian's states in the first test collisions
    timeline: Timeline  # of the test episode with the most improper frames


Measurements = dict[PaperSearch, list[Measurement]]  # by seed


def stored_at(case: PaperSearch, seed: int, steps: int, folder: Path) -> Path:
    digest = hashlib.sha256(repr((case, steps)).encode()).hexdigest()[:12]
    return folder / "runs" / f"{case.method}-{case.sut}-{digest}-{seed}.json"


def measured(case: PaperSearch, seed: int, steps: int, folder: Path) -> Measurement:
    path = stored_at(case, seed, steps, folder)
    try:
        return Measurement.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        measurement = _measure(case, seed, steps)
    with replacing(path) as draft:
        path.parent.mkdir(exist_ok=True)
        draft.write_text(measurement.model_dump_json(), encoding="utf-8")
    return measurement


def smoothed(curve: list[float]) -> Array:
    """The mean of each window; the first ends at episode WINDOW."""
    return np.convolve(curve, np.full(WINDOW, 1 / WINDOW), "valid") if len(curve) >= WINDOW else np.zeros(0)


def episodes_to_converge(curve: list[float]) -> int | None:
    """When the window's mean has first made 90% of its rise to the mean of the last two windows."""
    if len(curve) < 3 * WINDOW:
        return None
    means, final = smoothed(curve), np.mean(curve[-2 * WINDOW :])
    return WINDOW + int(np.argmax(means >= means[0] + 0.9 * (final - means[0])))


def _measure(case: PaperSearch, seed: int, steps: int) -> Measurement:
    scenario = load_scenario(case.scenario)
    actors = tuple(actor.model_copy(update={"observation_noise": case.observation_noise}) for actor in scenario.actors)
    world = World(scenario.model_copy(update={"actors": actors}))
    named = {"scenario": case.scenario, "sut": case.sut, "method": case.method, "method_args": dict(case.arguments)}
    with Campaign(Setup(world, case.sut), Settings(**named, steps=steps, seed=seed), explain=False) as campaign:
        tally, newest, clock = campaign.meter.tally, deque[Episodes](maxlen=FIXED_STARTS), []

        def watch(results: Results) -> None:
            newest.append(results.episodes)
            clock.append((tally.episodes, tally.planner_steps, time.process_time()))

        campaign.meter.observers.append(watch)
        campaign.conduct()
        summary = campaign.summary(partial=False)
    assert summary.evaluation, "the budget always covers some test starts"
    tests = Episodes.join(newest).take(slice(-summary.evaluation.episodes, None))
    training = np.array([mark for mark in clock if 2 * WINDOW < mark[0] <= tally.episodes - tests.size])
    collisions = np.flatnonzero(tests.struck)[:PATHS_KEPT]
    return Measurement(
        evaluation=summary.evaluation,
        kinds=summary.kinds,
        planner_steps=summary.planner_steps,
        curve=summary.curves.get("mean reward per step", []),
        notes=summary.notes,
        steps_a_second=np.ptp(training[:, 1]) / np.ptp(training[:, 2]) if len(training) > 1 else None,
        seconds_a_decision=_time_a_decision(world, campaign.policy, tests) if campaign.policy else None,
        tracks=[tests.frames(row)[:, tests.struck[row]].round(2).tolist() for row in collisions],
        timeline=_timeline(tests),
    )


def _time_a_decision(world: World, policy: Policy, episodes: Episodes) -> float:
    """For one episode alone, from the state to the command."""
    one, calls = episodes.single(0), 200
    parameters = np.ascontiguousarray(policy.trials(world, one.starts, one.seeds).parameters, dtype=float)
    arguments = world, one, np.arange(1), parameters, np.zeros((1, world.actors, 2))
    return min(timeit.repeat(lambda: policy.act(*arguments), timer=time.process_time, number=calls)) / calls


def _timeline(episodes: Episodes) -> Timeline:
    dangerous, improper = rss_timeline(episodes)
    row = int(improper.sum(axis=1).argmax())
    frames = slice(episodes.steps[row] + 1)
    return Timeline(
        times=episodes.times[row, frames].tolist(),
        ego_speeds=episodes.frames(row)[:, EGO, VS].tolist(),
        dangerous=dangerous[row, frames].tolist(),
        improper=improper[row, frames].tolist(),
    )
