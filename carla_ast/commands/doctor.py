"""A few easy scenes that tell, before a long run, whether a planner is plugged in properly."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from carla_ast.episodes import Episodes
from carla_ast.errors import PlannerError
from carla_ast.regression.easy_scenes import (
    CROSSING,
    EMPTY,
    STANDING,
    easy_trials,
    easy_world,
    is_driving,
    keeps_to_road,
    mean_pace,
    offsets_on_route,
)
from carla_ast.reporting.terminal import plain_console
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.simulator import Simulator
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, VS, S
from carla_ast.sut.specs import PlannerSpec

_SCENES = {EMPTY: "on an empty road", STANDING: "with someone standing in the lane", CROSSING: "with someone crossing"}
_FINEST_TIME = 2e-4  # s: our own share of a step is near this when so few episodes are in flight
_RUN_STEPS = 30_000


@dataclass(frozen=True)
class Diagnosis:
    question: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Examination:
    diagnoses: list[Diagnosis]
    step_seconds: float

    @property
    def passed(self) -> bool:
        return all(diagnosis.passed for diagnosis in self.diagnoses)


def doctor(
    sut: PlannerSpec,
    *,
    sut_args: Mapping[str, Any] | None = None,
    scenario: ScenarioSpec = "crosswalk",
    quiet: bool = False,
) -> Examination:
    """Try the planner in easy scenes, on the road of `scenario` and with its car and step."""
    world = easy_world(World(load_scenario(scenario)))
    trials, scenes = easy_trials(world), list(_SCENES)
    with closing(Setup(world, sut, sut_args or {}).open(isolated=isinstance(sut, str))) as simulator:
        first = _play(simulator, trials, scenes)
        began = time.perf_counter()
        again = _play(simulator, trials, scenes[::-1])
        step_seconds = (time.perf_counter() - began) / again.calls.sum()
        alone = _play(simulator, trials, [STANDING])
    repeats = [(again, len(scenes) - 1 - scene, scene) for scene in scenes] + [(alone, 0, STANDING)]
    repeatable = all(np.array_equal(other.frames(row), first.frames(scene)) for other, row, scene in repeats)
    diagnoses = [_drives(world, first), _keeps_to_road(world, first), _stops(world, first), _repeats(repeatable)]
    examination = Examination(diagnoses, step_seconds)
    if not quiet:
        _print(examination)
    return examination


def _play(simulator: Simulator, trials: Trials, scenes: list[int]) -> Episodes:
    episodes = play(simulator, trials[scenes])
    for row, fault in simulator.driver.faults.items():
        moment = episodes.times[row, episodes.steps[row]]
        raise PlannerError(f"The planner failed {_SCENES[scenes[row]]}, at {moment:.2f} s:\n{fault}")
    return episodes


def _drives(world: World, episodes: Episodes) -> Diagnosis:
    pace = mean_pace(episodes, EMPTY)
    passed = is_driving(world, pace)
    detail = f"{pace:.1f} m/s on an empty road, where the limit is {world.road.speed_limit:.1f}."
    return Diagnosis("Drives", passed, detail + ("" if passed else " Acceleration is in m/s², negative to brake."))


def _keeps_to_road(world: World, episodes: Episodes) -> Diagnosis:
    across = offsets_on_route(world, episodes, EMPTY)
    passed = keeps_to_road(world, across)
    detail = f"At most {np.abs(across - world.road.route_d).max():.1f} m from its route."
    hint = " Steering is in radians, positive to the left; leave it out to keep the lane."
    return Diagnosis("Keeps to the road", passed, detail + ("" if passed else hint))


def _stops(world: World, episodes: Episodes) -> Diagnosis:
    ego, walker = episodes.frames(STANDING)[-1]
    gap = walker[S] - ego[S] - world.bodies["half_length"][EGO] - world.bodies["radius"][1]
    if episodes.struck[STANDING]:
        detail = f"It hit them at {ego[VS] * 3.6:.0f} km/h. Does obs.actors reach it? Positions are centres."
    else:
        detail = f"It stayed {gap:.1f} m short of them." if gap > 0 else "It drove around them."
    return Diagnosis("Avoids someone standing in the lane", not episodes.struck[STANDING], detail)


def _repeats(passed: bool) -> Diagnosis:
    advice = (
        "The same scene went differently, so failures may not replay. Draw random numbers from the episode's seed, "
        "clear all memory in reset, and share none between episodes in flight."
    )
    return Diagnosis("Is deterministic", passed, "The same again, in another order, and alone." if passed else advice)


def _print(examination: Examination) -> None:
    table = Table.grid(padding=(0, 2))
    for one in examination.diagnoses:
        table.add_row(Text("ok", "green") if one.passed else Text("FAILED", "bold red"), one.question, one.detail)
    seconds = examination.step_seconds
    speed = f"{seconds * 1e3:.1f} ms a step, so {_RUN_STEPS:,} steps take {seconds * _RUN_STEPS:,.0f} s on one worker."
    table.add_row("", "Speed", speed if seconds > _FINEST_TIME else f"Under {_FINEST_TIME * 1e3:.1f} ms a step.")
    plain_console().print(table)
