"""A few easy scenes that tell, before a long run, whether a planner is plugged in properly."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from carla_ast.actors.geometry import rotate, speed
from carla_ast.entries import COLLISION
from carla_ast.episodes import Episodes
from carla_ast.errors import PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.regression.easy_scenes import CROSSING, EMPTY, SCENES, STANDING, easy_trials, easy_world
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.outcome import Outcome, outcome_of
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.simulator import Simulator
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, HEADING, VS, D, S, X, Y
from carla_ast.sut.specs import PlannerSpec

_FINEST_TIME = 2e-4  # s: our own share of a step is near this when so few episodes are in flight
_RUN_STEPS = 30_000
_REPEATED = 5.0  # s of each scene that are played again
_PLAN_AHEAD, _PLAN_ASIDE = 0.6, 1.0  # m from the ego's centre, within which a plan starts
_PLAN_HINT = "A trajectory's points are (seconds from now, x, y), in metres and in the frame of obs.ego.x and y."
# The rules that tell whether a planner is plugged in properly, each with its question and a hint.
_QUESTIONS = {
    "stuck": ("Drives", "Acceleration is in m/s², negative to brake."),
    "off_road": ("Keeps to the road", "Steering is in radians, positive to the left; leave it out to keep the lane."),
    COLLISION: ("Avoids someone standing in the lane", "Does obs.actors reach it? Positions are centres."),
}


@dataclass(frozen=True)
class Diagnosis:
    question: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Examination:
    diagnoses: list[Diagnosis]
    step_seconds: float
    outcome: Outcome  # of these scenes; inconclusive if the planner does not repeat itself
    remarks: list[str]  # other rules that it broke, which do not fail it here

    @property
    def passed(self) -> bool:
        return self.outcome == "clear"


def doctor(
    sut: PlannerSpec,
    *,
    sut_args: Mapping[str, Any] | None = None,
    scenario: ScenarioSpec = "crosswalk",
    quiet: bool = False,
) -> Examination:
    """Try the planner in easy scenes, on the road of `scenario` and with its car and step."""
    world = easy_world(World(load_scenario(scenario)))
    trials, scenes, rulebook = easy_trials(world), list(SCENES), rulebook_of(world)
    openings = replace(trials, horizons=np.full(len(scenes), round(_REPEATED / world.scenario.step)))
    with closing(Setup(world, sut, sut_args or {}).open(isolated=isinstance(sut, str))) as simulator:
        first = _play(simulator, trials, scenes)
        plan_start = _plan_start(simulator, trials)
        began = time.perf_counter()
        again = _play(simulator, openings, scenes[::-1])
        step_seconds = (time.perf_counter() - began) / again.calls.sum()
        alone = _play(simulator, openings, [STANDING])
    repeats = [(again.frames(len(scenes) - 1 - scene), scene) for scene in scenes] + [(alone.frames(0), STANDING)]
    repetition = _repeats(all(np.array_equal(frames, first.frames(scene)[: len(frames)]) for frames, scene in repeats))
    results, broken = rulebook.judge(trials, first), {}
    for scene in scenes[::-1]:
        for violation in results.entry(scene).violations:
            if (violation.rule, scene) != (COLLISION, CROSSING):  # foreseeing where someone walks is for a run to test
                broken[violation.rule] = f"{SCENES[scene].capitalize()}: {violation.account}"
    asked = [rule for rule in _QUESTIONS if rule in rulebook.rules]
    diagnoses = [_diagnosis(rule, broken.get(rule), _facts(world, first)[rule], plan_start) for rule in asked]
    diagnoses = [plan_start, *diagnoses] if plan_start else diagnoses
    doubts = [repetition.detail] * (not repetition.passed) + ["No rule was in force."] * (not asked)
    outcome = outcome_of(not all(one.passed for one in diagnoses), doubts)
    remarks = [f"A run will report {rule}. {text}" for rule, text in broken.items() if rule not in _QUESTIONS]
    examination = Examination([*diagnoses, repetition], step_seconds, outcome, remarks)
    if not quiet:
        _print(examination)
    return examination


def _play(simulator: Simulator, trials: Trials, scenes: list[int]) -> Episodes:
    played = []
    for first in range(0, len(scenes), simulator.capacity):
        played.append(episodes := play(simulator, trials[scenes[first : first + simulator.capacity]]))
        for row, fault in simulator.driver.faults.items():
            moment = episodes.times[row, episodes.steps[row]]
            raise PlannerError(f"The planner failed {SCENES[scenes[first + row]]}, at {moment:.2f} s:\n{fault}")
    return Episodes.join(played)


def _plan_start(simulator: Simulator, trials: Trials) -> Diagnosis | None:
    """Whether the first trajectory begins where the ego is; None if the planner answers with controls."""
    ego = _play(simulator, replace(trials, horizons=np.ones(len(trials), int)), [EMPTY]).frames(0)[0, EGO]
    if (plan := simulator.driver.plan_of(0)) is None:
        return None
    plan, rear_axle = plan
    lead, car = max(plan[0, 0], 0.0), simulator.world.scenario.ego  # a plan may begin a moment from now
    x, y = (np.interp(lead, plan[:, 0], plan[:, axis]) for axis in (1, 2))
    ahead, left = rotate(x - ego[X], y - ego[Y], -ego[HEADING])
    ahead, leeway = ahead - speed(ego) * lead, max(car.max_acceleration, car.max_brake) * lead**2 / 2
    ahead += rear_axle * car.wheelbase / 2
    offsets = [
        f"{abs(offset):.1f} m {words[int(offset > 0)]}"
        for offset, most, words in (
            (ahead, _PLAN_AHEAD, ("behind", "ahead of")),
            (left, _PLAN_ASIDE, ("to the right of", "to the left of")),
        )
        if abs(offset) > most + leeway
    ]
    question = "Plans from where it is"
    if not offsets:
        return Diagnosis(question, True, "The plan starts at the centre of the car.")
    hint = "Points are for the centre of the car's box, not for an axle, and in the frame of obs.ego.x and y."
    return Diagnosis(question, False, f"On an empty road the plan starts {' and '.join(offsets)} the centre. {hint}")


def _diagnosis(rule: str, account: str | None, fact: str, plan_start: Diagnosis | None) -> Diagnosis:
    question, hint = _QUESTIONS[rule]
    if plan_start and not plan_start.passed:
        hint = "Mend the plan's start first."
    elif plan_start and rule != COLLISION:
        hint = _PLAN_HINT
    return Diagnosis(question, not account, f"It breaks {rule}. {account} {hint}" if account else fact)


def _facts(world: World, episodes: Episodes) -> dict[str, str]:
    """What to say of each rule that was kept."""
    alone, (ego, walker) = episodes.frames(EMPTY)[:, EGO], episodes.frames(STANDING)[-1]
    gap = walker[S] - ego[S] - world.bodies["half_length"][EGO] - world.bodies["radius"][1]
    stayed = f"It stayed {gap:.1f} m short of them." if gap > 0 else "It drove around them."
    return {
        "stuck": f"{alone[:, VS].mean():.1f} m/s on an empty road, where the limit is {world.road.speed_limit:.1f}.",
        "off_road": f"At most {np.abs(alone[:, D] - world.road.route_d).max():.1f} m from its route.",
        COLLISION: "It hit them, and so would a careful driver." if episodes.struck[STANDING] else stayed,
    }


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
    for remark in examination.remarks:
        table.add_row(Text("note", "yellow"), "", remark)
    plain_console().print(table, f"\nOutcome of these easy scenes: {examination.outcome}", sep="")
