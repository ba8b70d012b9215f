"""A run's failures as a regression suite for a new version of the planner."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError, PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.regression.cases import CheckResult
from carla_ast.regression.junit import write_junit
from carla_ast.regression.retrial import Retrial
from carla_ast.reporting.check_text import print_check
from carla_ast.reporting.progress import showing_progress
from carla_ast.reporting.terminal import plain_console, print_what_was_kept
from carla_ast.results.summary import CHECK, Settings, Summary
from carla_ast.scenario.rule_settings import turned_off
from carla_ast.scenario.world import World
from carla_ast.search.faults import fault_signature
from carla_ast.search.recorder import Recorder
from carla_ast.search.saving import conduct_and_save
from carla_ast.simulation.setup import Setup
from carla_ast.storage.consent import planner_to_play
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import RUN, begin_run, is_worth_keeping
from carla_ast.support.secrets import conceal
from carla_ast.support.strict import validated
from carla_ast.sut.specs import PlannerSpec, describe_planner

_MOST_PROBES = 10_000


def check(
    run: str | Path | Run,
    sut: PlannerSpec,
    *,
    sut_args: Mapping[str, Any] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    all_failures: bool = False,
    junit: str | Path | None = None,
    out: str | Path | None = None,
    probes: int | None = None,
    workers: int = 1,
    ray: str | None = None,
    overwrite: bool = False,
    trust: bool = False,
    quiet: bool = False,
) -> CheckResult:
    """Play the failures stored in `run` against `sut`, and search afresh around them.

    It spends no more planner steps than the run did, unless `steps` or `probes` says so. It ends at the first failure,
    unless `all_failures` or `probes` is given. `out` gets its episodes, as a run. A fault of the planner that the run
    did not have raises PlannerError at the end. `trust` agrees to the settings of a run that another user made.
    """
    run = load_run(run)
    if probes is not None and not 0 <= probes <= _MOST_PROBES:
        raise InputError(f"--probes must be from 0 to {_MOST_PROBES:,}, not {probes}.")
    if out and Path(out).expanduser().resolve() == run.folder.resolve():
        raise InputError("--out must not be the run that is being checked.")
    own, told = run.settings, steps is not None or probes is not None
    sut, arguments = planner_to_play(run, sut, sut_args, trust)
    given = {"sut": describe_planner(sut), "sut_args": arguments, "workers": workers, "ray": ray}
    given |= {"method": CHECK, "method_args": {}, "minutes": minutes}
    given |= {"steps": steps if told else max(run.summary.planner_steps, 1)}
    settings = validated(Settings, own.model_dump() | given, "Setting")
    world, unchecked = _world_to_check(run)
    setup = Setup(world, sut, settings.sut_args, settings.simulator, settings.simulator_args)
    if not quiet and (carried := own.sut_args_for(sut, None).keys() - (sut_args or {}).keys()):
        plain_console().print(
            f"This is the run's planner, so it has the run's --sut-arg: {', '.join(sorted(carried))}."
        )
    caveats = []
    if run.summary.partial and not run.summary.findings and not told:
        caveats.append(
            "The run was stopped before it found anything, so it sets no standard. Give --steps to search afresh."
        )
    with ResultFolder(out, RUN) if out else nullcontext() as folder:
        if folder:
            begin_run(folder, overwrite)
        with Recorder(setup, settings) as recorder, showing_progress(recorder.meter, quiet, may_end_early=True):
            retrial = Retrial(run, recorder, thorough=all_failures or probes is not None)
            result = _conduct(retrial, recorder, folder, probes, caveats, unchecked)
    entries = recorder.meter.archive.entries()
    if junit:
        write_junit(result, f"{world.scenario.name}: {conceal(settings.sut)}", Path(junit).expanduser())
    if not quiet:
        print_check(result, folder.working.path if folder else None)
        if folder:
            print_what_was_kept(folder)
    known = {fault_signature(entry) for entry in run.entries.values() if entry.fault}
    for entry in entries:
        if entry.fault and fault_signature(entry) not in known:
            raise PlannerError(f"The planner failed in episode {entry.episode} of the check:\n{entry.fault}")
    return result


def _conduct(
    retrial: Retrial,
    recorder: Recorder,
    folder: ResultFolder | None,
    probes: int | None,
    caveats: list[str],
    unchecked: list[str],
) -> CheckResult:
    results = []

    def conduct() -> Summary:
        retrial.conduct(probes)
        results.append(retrial.result(caveats, unchecked))
        return results[0].summary

    summary, stop = conduct_and_save(recorder, folder, conduct) if folder else (conduct(), None)
    if folder and is_worth_keeping(summary):
        folder.finish()
    if stop:
        raise stop
    return results[0]


def _world_to_check(run: Run) -> tuple[World, list[str]]:
    """With the rules turned off that the run gives no ground for, and their names."""
    rules, summary = rulebook_of(run.world).rules, run.summary
    found = set(summary.broken_rules)
    for name in sorted(found - rules.keys()):
        raise InputError(
            f"The run has a finding of the rule {name!r}, which is not installed or is off in its scenario."
        )
    held_to = found or summary.violations.keys()
    unchecked = [name for name, rule in rules.items() if not rule.always_checked and name not in held_to]
    scenario = run.world.scenario.model_copy(update={"rules": turned_off(run.world.scenario.rules, unchecked)})
    return World(scenario, run.world.road), unchecked
