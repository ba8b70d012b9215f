"""A run's failures as a regression suite for a new version of the planner."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError, PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.regression.cases import CheckResult
from carla_ast.regression.junit import write_junit
from carla_ast.regression.retrial import Retrial
from carla_ast.reporting.check_text import print_check
from carla_ast.reporting.terminal import plain_console, print_if_spared, progress_bar
from carla_ast.results.summary import CHECK, Settings
from carla_ast.scenario.rule_settings import turned_off
from carla_ast.scenario.world import World
from carla_ast.search.faults import fault_signature
from carla_ast.search.recorder import Recorder
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import RunWriter, check_vacant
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
    quiet: bool = False,
) -> CheckResult:
    """Play the failures stored in `run` against `sut`, and search afresh around them.

    It spends no more planner steps than the run did, unless `steps` or `probes` says so. It ends at the first failure,
    unless `all_failures` or `probes` is given. `out` gets its episodes, as a run. A fault of the planner that the run
    did not have raises PlannerError at the end.
    """
    run = load_run(run)
    folder = saved = Path(out).expanduser() if out else None
    if probes is not None and not 0 <= probes <= _MOST_PROBES:
        raise InputError(f"--probes must be from 0 to {_MOST_PROBES:,}, not {probes}.")
    if folder:
        if folder.resolve() == run.folder.resolve():
            raise InputError("--out must not be the run that is being checked.")
        check_vacant(folder, overwrite)
    own, told = run.summary.settings, steps is not None or probes is not None
    given = {"sut": describe_planner(sut), "sut_args": own.sut_args_for(sut, sut_args), "workers": workers, "ray": ray}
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
    if run.summary.outcome == "inconclusive" and not told:
        caveats.append("The run itself was inconclusive, so it sets no standard. Give --steps to search afresh.")
    with Recorder(setup, settings) as recorder, progress_bar(recorder.meter, quiet):
        retrial = Retrial(run, setup, recorder, thorough=all_failures or probes is not None)
        retrial.conduct(probes)
        result, entries = retrial.result(caveats, unchecked), recorder.meter.archive.entries()
        if folder:
            writer = RunWriter(folder, world, None)
            writer.save(result.summary, entries)
            saved = writer.close(result.summary)
    if junit:
        write_junit(result, f"{world.scenario.name}: {settings.sut}", Path(junit).expanduser())
    if not quiet:
        print_check(result, saved)
        if folder and saved:
            print_if_spared(folder, saved)
    known = {fault_signature(entry) for entry in run.entries.values() if entry.fault}
    for entry in entries:
        if entry.fault and fault_signature(entry) not in known:
            raise PlannerError(f"The planner failed in episode {entry.episode} of the check:\n{entry.fault}")
    return result


def _world_to_check(run: Run) -> tuple[World, list[str]]:
    """With the rules turned off that the run gives no ground for, and their names."""
    rules, summary = rulebook_of(run.world).rules, run.summary
    found = {finding.rule for finding in summary.findings}
    for name in sorted(found - rules.keys()):
        raise InputError(
            f"The run has a finding of the rule {name!r}, which is not installed or is off in its scenario."
        )
    held_to = found or summary.violations.keys()
    unchecked = [name for name, rule in rules.items() if not rule.always_checked and name not in held_to]
    scenario = run.world.scenario.model_copy(update={"rules": turned_off(run.world.scenario.rules, unchecked)})
    return World(scenario, run.world.road), unchecked
