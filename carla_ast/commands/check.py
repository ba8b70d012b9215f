"""A run's failures as a regression suite for a new version of the planner."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from carla_ast.errors import InputError, PlannerError
from carla_ast.execution.opening import open_runner
from carla_ast.regression.cases import CheckResult, Retrial, Status
from carla_ast.regression.easy_scenes import (
    EMPTY,
    easy_trials,
    easy_world,
    is_driving,
    keeps_to_road,
    mean_pace,
    offsets_on_route,
)
from carla_ast.regression.junit import write_junit
from carla_ast.reporting.terminal import plain_console, print_if_spared, progress_bar
from carla_ast.reporting.wording import command
from carla_ast.results.summary import Settings
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import RunWriter, check_vacant
from carla_ast.support.strict import validated
from carla_ast.sut.specs import PlannerSpec, describe_planner

_MOST_PROBES = 10_000
_EMPTY_ROAD_TRIES = 3


def check(
    run: str | Path | Run,
    sut: PlannerSpec,
    *,
    sut_args: Mapping[str, Any] | None = None,
    junit: str | Path | None = None,
    out: str | Path | None = None,
    probes: int | None = None,
    workers: int = 1,
    ray: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> CheckResult:
    """Play every failure stored in `run` against `sut`, and up to `probes` episodes around each that has gone.

    `out` gets the episodes in which it failed now, as a run. A fault that is new raises PlannerError at the end.
    """
    run = load_run(run)
    folder = saved = Path(out).expanduser() if out else None
    if probes is not None and not 0 <= probes <= _MOST_PROBES:
        raise InputError(f"--probes must be from 0 to {_MOST_PROBES:,}, not {probes}.")
    if folder:
        if folder.resolve() == run.folder.resolve():
            raise InputError("--out must not be the run that is being checked.")
        check_vacant(folder, overwrite)
    given = {"sut": describe_planner(sut), "sut_args": sut_args or {}, "workers": workers, "ray": ray}
    unlimited: dict[str, Any] = {"method": "random", "method_args": {}, "steps": None, "minutes": None}
    settings = validated(Settings, run.summary.settings.model_dump() | given | unlimited, "Setting")
    setup = Setup(run.world, sut, settings.sut_args, settings.simulator, settings.simulator_args)
    complaint, steps = _tries_empty_road(setup, settings)
    with Campaign(setup, settings) as campaign, progress_bar(campaign.meter, quiet):
        campaign.settings = settings.model_copy(update={"method": "check"})
        cases = Retrial(run, campaign.meter).conduct(probes, complaint)
        if folder:
            writer, summary = RunWriter(folder, run.world, None), campaign.summary(False)
            writer.save(summary, campaign.meter.archive.entries())
            saved = writer.close(summary)
    result = CheckResult(cases, steps + campaign.meter.tally.planner_steps)
    if junit:
        write_junit(result, f"{run.world.scenario.name}: {settings.sut}", Path(junit).expanduser())
    if not quiet:
        _print(result, saved)
        if folder and saved:
            print_if_spared(folder, saved)
    for case in cases:
        if case.status == Status.FAULT:
            raise PlannerError(f"The planner failed in or near episode {case.episode}:\n{case.detail}")
    return result


def _tries_empty_road(setup: Setup, settings: Settings) -> tuple[str, int]:
    """What is wrong with its driving there, if anything, and the steps that it took to see."""
    world = easy_world(setup.world)
    steps, fault = 0, ""
    with closing(open_runner(replace(setup, world=world), min(settings.workers, 1), settings.ray)) as runner:
        for seed in range(_EMPTY_ROAD_TRIES):  # a planner that fails now and then still has its cases tried
            (played,) = runner.play(replace(easy_trials(world)[[EMPTY]], seeds=np.array([seed])))
            steps += int(played.episodes.calls[0])
            if not (fault := played.faults.get(0, "")):
                if not keeps_to_road(world, offsets_on_route(world, played.episodes, 0)):
                    return "leaves its side of an empty road", steps
                drives = is_driving(world, mean_pace(played.episodes, 0))
                return "" if drives else "does not drive on an empty road", steps
    raise PlannerError(f"The planner fails even on an empty road:\n{fault}")


def _print(result: CheckResult, folder: Path | None) -> None:
    console, counts = plain_console(), result.counts
    if not result.cases:
        console.print("The run holds no failure, so there was nothing to check.", style="bold")
        return
    remaining = [case for case in result.cases if case.status != Status.FIXED]
    verdict = f"{len(remaining):,} remain" if remaining else "all fixed"
    console.print(
        f"{len(result.cases):,} stored failures: {verdict} ({result.planner_steps:,} planner steps)", style="bold"
    )
    shown = [status for status in Status if counts[status] or status not in (Status.NOT_DRIVEN, Status.FAULT)]
    table = Table("Finding", *(status.value.capitalize() for status in shown), box=None, pad_edge=False)
    tallies = Counter((case.finding, case.status) for case in result.cases)
    for finding, _ in Counter(case.finding for case in result.cases).most_common():
        table.add_row(finding, *(f"{tallies[finding, status]:,}" for status in shown))
    console.print()
    console.print(table)
    if remaining:
        first = min(remaining, key=lambda case: list(Status).index(case.status))
        console.print(f"\nEpisode {first.episode}, {first.status.value}: {first.detail}", soft_wrap=True)
        if folder and first.evidence is not None:
            console.print(f"To see it: {command('replay', folder, '--episode', first.evidence)}", soft_wrap=True)
        elif first.evidence is not None:
            console.print("--out DIR keeps these episodes, for replay and report.")
