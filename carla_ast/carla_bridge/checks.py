"""How a stored failure is put to the test in CARLA, and what one attempt shows."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.carla_bridge.native import lives_in_carla
from carla_ast.entries import COLLISION, NO_KIND, Entry, Verdict
from carla_ast.episodes import Episodes
from carla_ast.errors import PlannerError
from carla_ast.judging.judge import judge
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, X, Y
from carla_ast.storage.run_folder import Run
from carla_ast.storage.validation_file import Attempt, Check

_LEEWAY = 2.0  # s past the stored episode's end, since all may happen a little later in CARLA


class PlannedCheck(NamedTuple):
    check: Check
    trial: Trials  # for CARLA
    in_twin: Episodes | None


class Target(NamedTuple):
    """A stored failure that is to be played."""

    episode: int
    rule: str
    finding: int | None


def replay_cases(run: Run, targets: Sequence[Target], world: World, same_planner: bool) -> list[PlannedCheck]:
    """`world` may have a finer step than the run."""
    finer = round(run.world.scenario.step / world.scenario.step)
    cases = []
    for target in targets:
        entry = run.entries[target.episode]
        trial = replay_trials(run.world, entry.record)
        horizons = np.maximum(entry.record.steps * finer + round(_LEEWAY / world.scenario.step), world.horizon)
        trial = replace(trial, parameters=np.repeat(trial.parameters, finer, axis=1), horizons=horizons)
        verdict = (entry.verdict.label if target.rule == COLLISION else target.rule) if same_planner else None
        check = Check(
            finding=target.finding, rule=target.rule, episode=target.episode, mode="replay", twin_verdict=verdict
        )
        cases.append(PlannedCheck(check, trial, entry.record))
    return cases


def policy_cases(run: Run, targets: Sequence[Target], setup: Setup) -> list[PlannedCheck]:
    """The policy plays from each collision's start, aiming at its kind: first in the twin, to compare with."""
    targets = [target for target in targets if target.rule == COLLISION]
    if run.policy is None or not targets:
        return []
    cases = []
    with contextlib.ExitStack() as stack:
        twin = None
        if not lives_in_carla(setup.sut):
            twin = stack.enter_context(
                contextlib.closing(Setup(run.world, setup.sut, setup.sut_args).open(isinstance(setup.sut, str)))
            )
        for episode, _, finding in targets:
            entry = run.entries[episode]
            aim = entry.record.starts, entry.record.seeds, np.array([entry.kind])
            in_twin = verdict = None
            if twin:
                in_twin = play(twin, run.policy.trials(run.world, *aim)).single(0)
                if twin.driver.faults:
                    raise PlannerError(f"The planner failed in the twin:\n{twin.driver.faults[0]}")
                verdict = Verdict(judge(run.world, in_twin)["verdict"][0]).label
            check = Check(finding=finding, episode=episode, mode="policy", twin_verdict=verdict)
            cases.append(PlannedCheck(check, run.policy.trials(setup.world, *aim), in_twin))
    return cases


def attempt_of(world: World, case: PlannedCheck, played: Entry) -> Attempt:
    adversary_error = ego_error = None
    if case.in_twin is not None:
        adversary_error = max(path_error(played.record, case.in_twin, actor) for actor in world.adversaries.tolist())
        ego_error = path_error(played.record, case.in_twin, EGO) if case.check.twin_verdict else None
    return Attempt(
        episode=played.episode,
        verdict=played.verdict.label,
        rules=[violation.rule for violation in played.violations],
        kind=None if played.kind == NO_KIND else played.kind,
        impact_speed=None if played.verdict == Verdict.NONE else played.judgement["impact_speed"],
        adversary_error=adversary_error,
        ego_error=ego_error,
    )


def path_error(one: Episodes, other: Episodes, actor: int) -> float:
    """The RMS distance between an actor's places in two episodes, at the frames of `other` while both last."""
    times = other.times[0][other.times[0] <= one.times[0, -1]]
    squares = [
        (np.interp(times, one.times[0], one.states[0, :, actor, axis]) - other.states[0, : len(times), actor, axis])
        ** 2
        for axis in (X, Y)
    ]
    return math.sqrt(np.sum(squares) / len(times))
