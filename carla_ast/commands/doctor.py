"""A few easy scenes that tell, before a long run, whether a planner is plugged in properly."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from carla_ast.actors.geometry import speed
from carla_ast.entries import COLLISION
from carla_ast.episodes import Episodes
from carla_ast.errors import PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.regression.easy_scenes import CROSSING, EMPTY, SCENES, STANDING, easy_trials, easy_world
from carla_ast.regression.plan_checks import HELD_FOR, PlanLog, start_offset, top_speed, tracking_errors
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.outcome import Outcome, outcome_of
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.layout import layout_of, profile_at
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.simulator import Simulator
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, VS, Array, D, S
from carla_ast.sut.decider import Plan
from carla_ast.sut.specs import PlannerSpec

_FINEST_TIME = 2e-4  # s: our own share of a step is near this when so few episodes are in flight
_RUN_STEPS = 30_000
_REPEATED = 5.0  # s of each scene that are played again
_PLAN_AHEAD, _PLAN_ASIDE = 0.6, 1.0  # m from the ego's centre, within which a plan starts
_SLOW, _SETTLED = 0.5, 3.0  # of the speed that the road allows, all through the last seconds on the empty road
_PUT_OFF = 1.5  # times the car's speed, which its plans reach later on
_TRACKED_PLANS, _POOR_TRACKING = 200, 1.0  # m
_MEND_THE_START = "Mend the plan's start first."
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
    outcome: Outcome  # of these scenes; inconclusive if the planner does not repeat itself, and has not said so
    remarks: list[str]  # what does not fail it here, such as other rules that it broke
    tracking_error: tuple[float, float] | None  # m, the median and the most; None for a planner that gives no plans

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
        driver, plans = simulator.driver, list[tuple[Array, Plan]]()
        driver.plan_log = plans
        empty_road = _play(simulator, trials, [EMPTY])
        on_empty_road = plans.copy()
        first = Episodes.join([empty_road, _play(simulator, trials, scenes[1:])])
        driver.plan_log = None
        began = time.perf_counter()
        again = _play(simulator, openings, scenes[::-1])
        step_seconds = (time.perf_counter() - began) / again.calls.sum()
        alone = _play(simulator, openings, [STANDING])
    repeats = [(again.frames(len(scenes) - 1 - scene), scene) for scene in scenes] + [(alone.frames(0), STANDING)]
    alike = all(np.array_equal(frames, first.frames(scene)[: len(frames)]) for frames, scene in repeats)
    repetition = _repeats(alike, driver.traits.deterministic)
    results, broken = rulebook.judge(trials, first), {}
    for scene in scenes[::-1]:
        for violation in results.entry(scene).violations:
            if (violation.rule, scene) != (COLLISION, CROSSING):  # foreseeing where someone walks is for a run to test
                broken[violation.rule] = f"{SCENES[scene].capitalize()}: {violation.account}"
    asked = [rule for rule in _QUESTIONS if rule in rulebook.rules]
    plan_start = _plan_start(world, *plans[0]) if plans else None
    diagnoses = [_diagnosis(rule, broken.get(rule), _facts(world, first)[rule], plan_start) for rule in asked]
    if "stuck" in asked and (slowness := _slowness(world, empty_road, on_empty_road, plan_start)):
        diagnoses[0] = slowness
    diagnoses = [plan_start, *diagnoses] if plan_start else diagnoses
    doubts = [repetition.detail] * (not repetition.passed) + ["No rule was in force."] * (not asked)
    outcome = outcome_of(not all(one.passed for one in diagnoses), doubts)
    remarks = [f"A run will report {rule}. {text}" for rule, text in broken.items() if rule not in _QUESTIONS]
    tracking_error = None
    if plans:
        errors = tracking_errors(world, plans[:: -(-len(plans) // _TRACKED_PLANS)])
        tracking_error = float(np.median(errors)), float(errors.max())
    examination = Examination([*diagnoses, repetition], step_seconds, outcome, remarks, tracking_error)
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


def _plan_start(world: World, ego: Array, plan: Plan) -> Diagnosis:
    ahead, left, leeway = start_offset(world, ego, plan)
    offsets = [
        f"{abs(offset):.1f} m {words[int(offset > 0)]}"
        for offset, most, words in (
            (ahead, _PLAN_AHEAD, ("behind", "ahead of")),
            (left, _PLAN_ASIDE, ("to the right of", "to the left of")),
        )
        if abs(offset) > most + leeway
    ]
    question, point = "Plans from where it is", "the rear axle" if plan.rear_axle else "the centre"
    if not offsets:
        return Diagnosis(question, True, f"The plan starts at {point} of the car.")
    hint = (
        "Points are in the frame of obs.ego.x and y, which is the centre of the car's box. "
        "Set rear_axle in a trajectory that is for the rear axle, half a wheelbase behind it, and only there."
    )
    return Diagnosis(question, False, f"On an empty road the plan starts {' and '.join(offsets)} {point}. {hint}")


def _slowness(world: World, empty_road: Episodes, plans: PlanLog, plan_start: Diagnosis | None) -> Diagnosis | None:
    """None unless it ends up far below the speed that the empty road allows."""
    last = empty_road.frames(0)[-round(_SETTLED / world.scenario.step) :, EGO]
    limit, layout = min(world.road.speed_limit, world.scenario.ego.max_speed), layout_of(world)
    allowed = min(limit, *(profile_at(layout, s)["easy_speed"] for s in last[:, S]))
    if (driven := max(map(speed, last))) >= _SLOW * allowed:
        return None
    if plan_start and not plan_start.passed:
        hint = _MEND_THE_START
    elif not plans:
        hint = f"{_QUESTIONS['stuck'][1]} The limit is scene.speed_limit, in m/s."
    elif (planned := top_speed(plans[-1][1])) > _PUT_OFF * max(driven, 1.0):
        hint = (
            f"Its last plan reaches {planned:.1f} m/s, but only later on, and each plan is replaced before that. "
            "Start each plan from obs.ego.speed and obs.ego.acceleration, or give the planner a planning_period."
        )
    else:
        hint = f"Its plans ask for no more. The limit is scene.speed_limit, in m/s. {_PLAN_HINT}"
    told = f"It ends up at {driven:.1f} m/s on an empty road that allows {allowed:.1f}."
    return Diagnosis(_QUESTIONS["stuck"][0], False, f"{told} {hint}")


def _diagnosis(rule: str, account: str | None, fact: str, plan_start: Diagnosis | None) -> Diagnosis:
    question, hint = _QUESTIONS[rule]
    if plan_start and not plan_start.passed:
        hint = _MEND_THE_START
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


def _repeats(alike: bool, says_so: bool) -> Diagnosis:
    question = "Is deterministic"
    if not says_so:
        return Diagnosis(question, True, "It says that it is not, so the example of each finding is played many times.")
    advice = (
        "The same scene went differently, so failures may not replay. Draw random numbers from the episode's seed, "
        "clear all memory in reset, and share none between episodes in flight. If it cannot be deterministic, "
        "say so in its class or its greeting, or give one of our adapters --sut-arg deterministic=false."
    )
    return Diagnosis(question, alike, "The same again, in another order, and alone." if alike else advice)


def _tracking(median: float, most: float) -> str:
    told = f"After {HELD_FOR:g} s on one plan, the car is typically {median:.2f} m from it, and at most {most:.2f} m."
    return told + " Some plans jump sideways, or ask for more than the car's limits allow." * (most > _POOR_TRACKING)


def _print(examination: Examination) -> None:
    table = Table.grid(padding=(0, 2))
    for one in examination.diagnoses:
        table.add_row(Text("ok", "green") if one.passed else Text("FAILED", "bold red"), one.question, one.detail)
    seconds = examination.step_seconds
    speed = f"{seconds * 1e3:.1f} ms a step, so {_RUN_STEPS:,} steps take {seconds * _RUN_STEPS:,.0f} s on one worker."
    table.add_row("", "Speed", speed if seconds > _FINEST_TIME else f"Under {_FINEST_TIME * 1e3:.1f} ms a step.")
    if examination.tracking_error:
        table.add_row("", "Tracking error", _tracking(*examination.tracking_error))
    for remark in examination.remarks:
        table.add_row(Text("note", "yellow"), "", remark)
    plain_console().print(table, f"\nOutcome of these easy scenes: {examination.outcome}", sep="")
