"""The main job: search a planner for failures, and store them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from carla_ast.commands.report import report
from carla_ast.errors import CarlaAstError, InputError
from carla_ast.reporting.faults import raise_faults
from carla_ast.reporting.paths_picture import draw_paths
from carla_ast.reporting.terminal import print_if_spared, print_summary, progress_bar
from carla_ast.results.summary import CHECK, Settings, Summary
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.limits import with_limits
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import PLANNER_LOG, Setup
from carla_ast.storage.policy_file import load_policy
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import PICTURE_NAME, RunWriter, check_vacant, working_folder
from carla_ast.support.plugins import load_plugin
from carla_ast.support.strict import validated
from carla_ast.sut.specs import PlannerSpec, describe_planner

DEFAULT_SCENARIO, DEFAULT_METHOD, DEFAULT_STEPS = "crosswalk", "guided", 30_000


def run(
    scenario: ScenarioSpec | None = None,
    sut: PlannerSpec | None = None,
    *,
    out: str | Path,
    method: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    limits: str | None = None,
    policy: str | Path | None = None,
    sut_args: Mapping[str, Any] | None = None,
    method_args: Mapping[str, Any] | None = None,
    simulator: str | None = None,
    simulator_args: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Search the planner `sut` for broken rules, and write the run to the folder `out`.

    `steps` is the most calls to the planner, in all; `minutes` the most time. With `resume` both include what the run
    in `out` has spent, and its other settings stay. What was found is kept if the run is interrupted or fails.
    """
    folder = Path(out).expanduser()
    given = {
        "sut": sut and describe_planner(sut),
        "sut_args": sut_args,
        "method": method,
        "method_args": method_args,
        "simulator": simulator,
        "simulator_args": simulator_args,
        "steps": steps,
        "minutes": minutes,
        "seed": seed,
        "workers": workers,
        "ray": ray,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if resume and overwrite:
        raise InputError("Give --resume or --overwrite, not both.")
    earlier = load_run(folder) if resume else None
    if scenario is None:
        scenario = earlier.world.scenario if earlier else DEFAULT_SCENARIO
    chosen = load_scenario(scenario)
    if earlier:
        settings = _resumed_settings(earlier, given)
    else:
        check_vacant(folder, overwrite)
        settings = _new_settings(chosen.name, given)
    sut, chosen = sut or settings.sut, chosen if limits is None else with_limits(chosen, limits)
    world = World(load_plugin("simulator", settings.simulator).fit(chosen, sut, **settings.simulator_args))
    if earlier and world.scenario != earlier.world.scenario:
        raise InputError(f"--resume keeps the scenario and limits of the run in {folder}; these differ.")
    log = working_folder(folder, earlier) / PLANNER_LOG
    if overwrite:
        log.unlink(missing_ok=True)
    setup = Setup(world, sut, settings.sut_args, settings.simulator, settings.simulator_args, log)
    with Campaign(setup, settings, None if policy is None else load_policy(policy), earlier=earlier) as campaign:
        campaign.job.folder = folder
        writer = RunWriter(folder, world, earlier)
        summary, stop = _conduct(campaign, writer, quiet)
    entries = {entry.episode: entry for entry in campaign.meter.archive.entries()}
    result = Run(writer.close(summary), summary, world, entries, campaign.policy)
    draw_paths(result, result.folder / PICTURE_NAME)
    report(result)
    if not quiet:
        print_summary(result)
        print_if_spared(folder, result.folder)
    if stop:
        raise stop
    raise_faults(result)
    return result


def _new_settings(scenario: str, given: dict[str, Any]) -> Settings:
    if "sut" not in given:
        raise InputError("Name the planner to test with --sut: a built-in such as idm, file.py:Class or cmd:COMMAND.")
    budget = {} if "minutes" in given else {"steps": DEFAULT_STEPS}
    return validated(Settings, {"scenario": scenario, "method": DEFAULT_METHOD} | budget | given, "Setting")


def _resumed_settings(earlier: Run, given: dict[str, Any]) -> Settings:
    summary, stored = earlier.summary, earlier.summary.settings.model_dump()
    if given.get("method", stored["method"]) == CHECK:
        raise InputError(
            f"{earlier.folder} holds a check, which cannot be resumed. Give --method to search on from it."
        )
    for name in ("sut", "sut_args", "simulator", "seed"):
        if given.get(name, stored[name]) != stored[name]:
            raise InputError(f"--resume keeps the run's {name}, {stored[name]!r}, but {given[name]!r} was given.")
    if given.get("method", stored["method"]) != stored["method"]:
        stored["method_args"] = {}
    spent = {"steps": summary.planner_steps, "minutes": summary.seconds / 60}
    if given.keys() & spent.keys():
        stored |= {"steps": None, "minutes": None}
    elif not summary.partial:
        stored |= {name: 2 * stored[name] for name in spent if stored[name]}
    settings = validated(Settings, stored | given, "Setting")
    for name, used in spent.items():
        if name in given and given[name] <= used:
            raise InputError(f"--{name} is the total, and this run has already spent {round(used, 1):,}: give more.")
    return settings


def _conduct(campaign: Campaign, writer: RunWriter, quiet: bool) -> tuple[Summary, BaseException | None]:
    """What was saved last, and what stopped the search early, if anything did."""
    meter = campaign.meter

    def save(partial: bool, stopped_by: str | None = None) -> Summary:
        summary = campaign.summary(partial, stopped_by)
        writer.save(summary, meter.archive.entries(), campaign.policy)
        return summary

    def save_when_due(_: object) -> None:
        if writer.due:
            save(partial=True)

    try:
        save(partial=True)
        meter.observers.append(save_when_due)
        with progress_bar(meter, quiet):
            campaign.conduct()
    except KeyboardInterrupt as interrupt:
        return save(True, "an interrupt"), interrupt
    except Exception as error:
        return save(True, str(error) if isinstance(error, CarlaAstError) else repr(error)), error
    return save(partial=False), None
