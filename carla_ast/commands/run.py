"""The main job: search a planner for failures, and store them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError
from carla_ast.reporting.faults import raise_faults
from carla_ast.reporting.live_report import LiveReport
from carla_ast.reporting.paths_picture import draw_paths
from carla_ast.reporting.progress import showing_progress
from carla_ast.reporting.run_page import write_report
from carla_ast.reporting.terminal import plain_console, print_summary, print_what_was_kept
from carla_ast.results.summary import CHECK, Settings, Summary
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.limits import with_limits
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.search.saving import conduct_and_save
from carla_ast.simulation.setup import PLANNER_LOG, Setup
from carla_ast.storage.consent import require_consent
from carla_ast.storage.policy_file import load_policy
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import PICTURE_NAME, REPORT_NAME, RUN, begin_run, is_worth_keeping, resume_run
from carla_ast.support.plugins import load_plugin
from carla_ast.support.secrets import apart_from_secrets, conceal, resolve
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
    trust: bool = False,
    quiet: bool = False,
) -> Run:
    """Search the planner `sut` for broken rules, and write the run to the folder `out`.

    `steps` is the most calls to the planner, in all; `minutes` the most time. With `resume` both include what the run
    in `out` has spent, and its other settings stay. What was found is kept if the run is interrupted or fails.
    `trust` agrees to start what a run that another user made names.
    """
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
    with ResultFolder(out, RUN) as folder:
        earlier = _run_to_resume(folder, quiet) if resume else None
        if earlier and scenario is None:
            chosen = earlier.world.scenario  # as it is, though this release might refuse it from a user
        else:
            chosen = load_scenario(DEFAULT_SCENARIO if scenario is None else scenario)
        settings = _resumed_settings(earlier, given, trust) if earlier else _new_settings(chosen.name, given)
        if not earlier:
            begin_run(folder, overwrite, "--resume, --overwrite")
        sut, chosen = sut or settings.sut, chosen if limits is None else with_limits(chosen, limits)
        world = World(load_plugin("simulator", settings.simulator).fit(chosen, sut, **resolve(settings.simulator_args)))
        if earlier and world.scenario != earlier.world.scenario:
            raise InputError(f"--resume keeps the scenario and limits of the run in {earlier.folder}; these differ.")
        log = folder.claim(PLANNER_LOG)
        setup = Setup(world, sut, settings.sut_args, settings.simulator, settings.simulator_args, log)
        with Campaign(setup, settings, None if policy is None else load_policy(policy), earlier=earlier) as campaign:
            campaign.job.folder = folder.working.path
            summary, stop = _conduct(campaign, folder, quiet)
        entries = {entry.episode: entry for entry in campaign.meter.archive.entries()}
        home = folder.path if is_worth_keeping(summary) else folder.working.path
        result = Run(home, summary, world, entries, campaign.policy, settings)
        with folder.saving() as draft:
            draw_paths(result, draft / PICTURE_NAME)
            write_report(result, None, draft / REPORT_NAME)
        if folder.working.path != home:
            folder.finish()
            log = home / folder.free_name(PLANNER_LOG)
            if earlier:  # its map has moved
                result = replace(result, world=load_run(home).world)
    if not quiet:
        print_summary(result, log)
        print_what_was_kept(folder)
    if stop:
        raise stop
    raise_faults(result)
    return result


def _new_settings(scenario: str, given: dict[str, Any]) -> Settings:
    if "sut" not in given:
        raise InputError("Name the planner to test with --sut: a built-in such as idm, file.py:Class or cmd:COMMAND.")
    budget = {} if "minutes" in given else {"steps": DEFAULT_STEPS}
    return validated(Settings, {"scenario": scenario, "method": DEFAULT_METHOD} | budget | given, "Setting")


def _run_to_resume(folder: ResultFolder, quiet: bool) -> Run:
    resume_run(folder)
    if folder.working is not folder and not quiet:
        note = f"Going on with the unfinished run in {folder.successor}, which is to replace the one in {folder.path}."
        plain_console().print(note, soft_wrap=True)
    if not folder.working.holds_result:
        raise InputError(f"{folder.path} is not a run folder: nothing was saved there. Start without --resume.")
    return load_run(folder.working.path)


def _resumed_settings(earlier: Run, given: dict[str, Any], trust: bool) -> Settings:
    summary, stored = earlier.summary, earlier.settings.model_dump()
    if given.get("method", stored["method"]) == CHECK:
        raise InputError(
            f"{earlier.folder} holds a check, which cannot be resumed. Give --method to search on from it."
        )
    if given.get("method", stored["method"]) != stored["method"]:
        stored["method_args"] = {}
    used = {name: value for name, value in stored.items() if name not in given}
    used["sut_args"] = stored["sut_args"].keys() - given.get("sut_args", {}).keys()
    given = given | {"sut_args": stored["sut_args"] | dict(given.get("sut_args", {}))}
    for name in ("sut", "sut_args", "simulator", "seed"):
        if apart_from_secrets(given.get(name, stored[name])) != apart_from_secrets(stored[name]):
            was, now = conceal(stored[name]), conceal(given[name])
            raise InputError(f"--resume keeps the run's {name}, {was!r}, but {now!r} was given.")
    require_consent(earlier, used, trust)
    spent = {"steps": summary.planner_steps, "minutes": summary.seconds / 60}
    if given.keys() & spent.keys():
        stored |= {"steps": None, "minutes": None}
    elif not summary.partial:
        stored |= {name: 2 * stored[name] for name in spent if stored[name]}
    settings = validated(Settings, stored | given, "Setting")
    for name, amount in spent.items():
        if name in given and given[name] <= amount:
            raise InputError(f"--{name} is the total, and this run has already spent {round(amount, 1):,}: give more.")
    return settings


def _conduct(campaign: Campaign, folder: ResultFolder, quiet: bool) -> tuple[Summary, BaseException | None]:
    page = LiveReport(folder, campaign.meter)

    def conduct() -> Summary:
        campaign.conduct()
        return campaign.summary(partial=False)

    def show(summary: Summary) -> None:
        page.renew_when_due(summary)
        progress.findings, progress.report = summary.findings, page.path

    with showing_progress(campaign.meter, quiet) as progress:
        return conduct_and_save(campaign, folder, conduct, show)
