"""Confirm a run's findings in CARLA."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from rich.progress import track
from rich.table import Table

from carla_ast.carla_bridge.checks import PlannedCheck, Target, attempt_of, policy_cases, replay_cases
from carla_ast.carla_bridge.link import DEFAULT_TIMEOUT, SpawnError, chosen_servers
from carla_ast.carla_bridge.servers import Servers
from carla_ast.carla_bridge.simulator import CarlaSimulator
from carla_ast.entries import Entry
from carla_ast.errors import InputError, PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.masking import mask
from carla_ast.reporting.run_page import write_report
from carla_ast.reporting.terminal import plain_console
from carla_ast.scenario.world import World
from carla_ast.search.saving import what_stopped
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.storage.consent import planner_to_play
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import RUN
from carla_ast.storage.validation_file import Check, Validation, ValidationWriter
from carla_ast.support.secrets import apart_from_secrets
from carla_ast.sut.specs import PlannerSpec, describe_planner

MOST_REPEATS = 100
_PAUSE_PER_SAVE_TIME = 20
_MODES = {"replay": "as a replay of the recorded path", "policy": "with the policy in the loop"}


def validate(
    run: str | Path | Run,
    host: str | None = None,
    port: int | None = None,
    *,
    servers: Sequence[str] | None = None,
    sut: PlannerSpec | None = None,
    sut_args: Mapping[str, Any] | None = None,
    repeats: int = 3,
    findings: Sequence[int] | None = None,
    all_failures: bool = False,
    video: Literal["chase", "top"] | None = None,
    reload: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    resume: bool = False,
    trust: bool = False,
    quiet: bool = False,
) -> Validation:
    """Play each finding in CARLA `repeats` times as a replay of its path, and a collision with the policy too.

    `findings` picks some by number, and `all_failures` plays all their stored failures, not only each one's example.
    The planner is the run's unless `sut` is given. The result is stored in the run's folder, also if it is cut short.
    `resume` goes on with one that was. `trust` agrees to start what a run that another user made names.
    """
    addresses = chosen_servers(host, port, servers)
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"--repeats is from 1 to {MOST_REPEATS}, not {repeats}.")
    if video not in (None, "chase", "top"):
        raise InputError(f"--video is chase or top, not {video!r}.")
    with ResultFolder(run.folder if isinstance(run, Run) else run, RUN) as folder:
        run = load_run(run)
        sut, sut_args = planner_to_play(run, sut, sut_args, trust, simulator=False)
        own, result = run.settings, Validation(sut=describe_planner(sut), sut_args=sut_args)
        same_planner = own.is_own_planner(sut) and apart_from_secrets(sut_args) == apart_from_secrets(own.sut_args)
        if failures := _failures_to_play(run, findings, all_failures):
            arguments: dict[str, Any] = {"server": addresses, "timeout": timeout, "reload": reload}
            arguments["camera"] = video == "chase"
            world = World(CarlaSimulator.fit(run.world.scenario, sut, **arguments), run.world.road)
            setup = Setup(world, sut, sut_args, "carla", arguments)
            cases = replay_cases(run, failures, world, same_planner) + policy_cases(run, failures, setup)
            result.checks, writer = [case.check for case in cases], ValidationWriter(folder, world, same_planner)
            entries = writer.resume(result) if resume else []
            with contextlib.closing(Servers(setup)) as pool:
                result.versions = {str(each.link.address): each.link.version for each in pool.simulators}
                _Session(run, world, result, entries, writer, video).conduct(pool, cases, repeats, quiet)
    result.partial = False
    if not quiet:
        _print(run, result)
    if blocked := [check.blocked for check in result.checks if check.blocked]:
        raise SpawnError(f"{len(blocked)} of {len(result.checks)} checks could not start. {blocked[0]}")
    return result


def _failures_to_play(run: Run, numbers: Sequence[int] | None, all_failures: bool) -> list[Target]:
    known = {finding.number: finding for finding in run.summary.findings}
    if unknown := set(numbers or ()) - set(known):
        listed = ", ".join(map(str, known)) or "none"
        raise InputError(f"The run in {run.folder} has no finding {min(unknown)}. It has: {listed}.")
    chosen = [known[number] for number in numbers or known]
    return [
        Target(episode, rule, finding.number)
        for finding in chosen
        for episode, rule in finding.failures.items()
        if all_failures or episode == finding.example
    ]


class _Session:
    """Plays the attempts, and keeps each one as soon as any server has finished it."""

    def __init__(
        self,
        run: Run,
        world: World,
        result: Validation,
        entries: list[Entry],
        writer: ValidationWriter,
        video: str | None,
    ) -> None:
        self.run, self.world, self.result, self.video = run, world, result, video
        self.writer, result.folder = writer, writer.name
        self.entries = entries
        self.lock = threading.Lock()
        self.next_save = 0.0

    def conduct(self, pool: Servers, cases: list[PlannedCheck], repeats: int, quiet: bool) -> None:
        jobs = [(case, repeat) for case in cases for repeat in range(len(case.check.attempts), repeats)]
        console = plain_console(stderr=True)
        hidden = quiet or not console.is_terminal
        try:
            for _ in track(
                pool.share(self.attempt, jobs), "In CARLA", len(jobs), console=console, transient=True, disable=hidden
            ):
                pass
            self.result.partial = False
        except (KeyboardInterrupt, Exception) as error:
            self.result.stopped_by = mask(what_stopped(error))
            raise
        finally:
            pool.stop()
            self.result.checks = [check for check in self.result.checks if check.attempts or check.blocked]
            with self.lock:
                self.writer.save(self.result, self.entries)
                self.writer.save_report(lambda path: write_report(self.run, self.result, path))
            if self.result.partial and not quiet:
                _print(self.run, self.result)

    def attempt(self, simulator: CarlaSimulator, job: tuple[PlannedCheck, int]) -> None:
        case, repeat = job
        check, filmed = case.check, self.video is not None and repeat == 0
        if check.blocked:
            return
        simulator.film = filmed and self.video == "chase"
        try:
            episodes = play(simulator, case.trial)
        except SpawnError as error:
            check.blocked = str(error)
            return
        if simulator.driver.faults:
            raise PlannerError(f"The planner failed on episode {check.episode}:\n{simulator.driver.faults[0]}")
        with self.lock:
            entry = rulebook_of(self.world).judge(case.trial, episodes, len(self.entries)).entry(0)
            self.entries.append(entry)
            check.attempts.append(attempt_of(self.world, case, entry))
            if (began := time.monotonic()) >= self.next_save:
                self.writer.save(self.result, self.entries)
                self.next_save = began + _PAUSE_PER_SAVE_TIME * (time.monotonic() - began)
        if filmed:
            from carla_ast.carla_bridge.video import film_episode

            with self.lock:
                path = self.writer.video_path(f"episode-{check.episode}-{check.mode}.mp4")
            title = f"Episode {check.episode} in CARLA, {_MODES[check.mode]}"
            film_episode(self.world, entry, path, title, simulator.pictures, simulator.tick)
            check.video = f"{self.result.folder}/{path.name}"


def _print(run: Run, result: Validation) -> None:
    console = plain_console()
    if not result.folder:
        console.print(f"The run in {run.folder} has no failure to validate.")
        return
    for mode, how in _MODES.items():
        checks = [check for check in result.checks if check.mode == mode and check.attempts]
        if checks:
            in_twin = sum(check.twin_verdict == "avoidable" for check in checks)
            aside = f" ({in_twin} in the twin)" if mode == "policy" and checks[0].twin_verdict else ""
            console.print(
                f"{sum(check.reproduced for check in checks)} of {len(checks)} reproduced {how}{aside}", style="bold"
            )
    if run.policy is None:
        console.print("The run has no policy, so its failures were only replayed.")
    table = Table(
        "Finding", "Rule", "Episode", "Mode", "Twin", "CARLA", "Adversary off", "Ego off", box=None, pad_edge=False
    )
    for check in result.checks:
        table.add_row(
            str(check.finding or "-"),
            check.rule,
            str(check.episode),
            check.mode,
            check.twin_verdict or "-",
            *_outcome(check),
        )
    console.print("", table, "", sep="")
    console.print(
        f"{'Stopped early; saved' if result.partial else 'Saved'} in {run.folder / result.folder}", soft_wrap=True
    )


def _outcome(check: Check) -> tuple[str, str, str]:
    def worst(errors: list[float | None]) -> str:
        known = [error for error in errors if error is not None]
        return f"{max(known):.2f} m" if known else "-"

    counts = Counter(map(check.result_of, check.attempts)).most_common()
    return (
        ", ".join(f"{count} {verdict}" for verdict, count in counts) or "spawn blocked",
        worst([attempt.adversary_error for attempt in check.attempts]),
        worst([attempt.ego_error for attempt in check.attempts]),
    )
