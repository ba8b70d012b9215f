"""Play one stored episode again, in this process."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Entry, Verdict, Violation
from carla_ast.episodes import Episodes
from carla_ast.errors import InputError, PlannerError
from carla_ast.judging.contact_words import describe_reaction
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.reporting.terminal import plain_console
from carla_ast.reporting.top_down import film
from carla_ast.reporting.video import check_video_path
from carla_ast.reporting.wording import accounts, command
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.state import X, Y
from carla_ast.storage.consent import planner_to_play
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import add_to_run
from carla_ast.support.secrets import conceal
from carla_ast.sut.specs import PlannerSpec, describe_planner

_SAME_PLACE = 1e-6  # m


@dataclass(frozen=True)
class Replayed:
    record: Episodes
    verdict: Verdict  # on its contact, if it had one
    departs_at: float | None  # the time from which it differs from the stored episode; None if it never does
    video: Path
    violations: tuple[Violation, ...]


def replay(
    run: str | Path | Run,
    finding: int | None = None,
    *,
    episode: int | None = None,
    sut: PlannerSpec | None = None,
    sut_args: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> Replayed:
    """Play a finding's example (the first, unless given) or a stored episode, and film it to `out`, a GIF or MP4.

    The planner is the run's, unless `sut` is given. It runs in this process, so a breakpoint in it is hit.
    `trust` agrees to start what a run that another user made names.
    """
    run = load_run(run)
    entry, title = _chosen(run, finding, episode)
    if video := Path(out).expanduser() if out else None:
        check_video_path(video)
    settings, console = run.settings, plain_console()
    console.quiet, console.soft_wrap = quiet, True
    sut, arguments = planner_to_play(run, sut, sut_args, trust)
    setup = Setup(run.world, sut, arguments, settings.simulator, settings.simulator_args)
    console.print(f"Replaying episode {entry.episode} on {conceal(describe_planner(sut))}")
    with closing(setup.open()) as simulator:
        trials = replay_trials(run.world, entry.record)
        again = rulebook_of(run.world).judge(trials, play(simulator, trials), entry.episode).entry(0)
        fault, traits = simulator.driver.faults.get(0), simulator.driver.traits
    if fault:
        raise PlannerError(f"The planner failed at {again.record.times[0, -1]:.2f} s:\n{fault}")
    departs_at = _departure(entry.record, again.record)
    console.print(" ".join([*accounts(again), describe_reaction(again.judgement)]).strip(), style="bold")
    if entry.fault:
        console.print("The planner did not fail this time.")
    elif departs_at is None:
        console.print("It went exactly as stored.")
    else:
        console.print(f"It departs from the stored episode at {departs_at:.2f} s. Stored: {' '.join(accounts(entry))}")
        if not traits.deterministic:
            console.print("The planner says that it is not deterministic, so another try may go differently again.")
    title = title if departs_at is None else f"Episode {entry.episode}, played again"
    if video:
        film(run.world, again, video, title)
    else:
        video = add_to_run(run.folder, f"replay-{entry.episode}.gif", lambda path: film(run.world, again, path, title))
    console.print(f"Video: {video}")
    for contrast in (one.contrast for one in run.summary.findings if one.example == entry.episode and one.contrast):
        other = command("replay", run.folder, "--episode", contrast.episode)
        console.print(f"A similar episode passed in the run. {contrast.difference} To play it: {other}")
    return Replayed(again.record, again.verdict, departs_at, video, again.violations)


def _chosen(run: Run, number: int | None, episode: int | None) -> tuple[Entry, str]:
    if number is not None and episode is not None:
        raise InputError("Give a finding or --episode, not both.")
    if episode is not None:
        if episode not in run.entries:
            raise InputError(f"The run in {run.folder} did not store episode {episode}. Its report lists those it did.")
        return run.entries[episode], f"Episode {episode}"
    findings = {finding.number: finding for finding in run.summary.findings}
    if not findings:
        raise InputError(f"The run in {run.folder} has no finding. --episode replays any episode that it stored.")
    if (finding := findings.get(1 if number is None else number)) is None:
        raise InputError(f"The run in {run.folder} has no finding {number}. It has: {', '.join(map(str, findings))}.")
    return run.entries[finding.example], finding.sentence


def _departure(stored: Episodes, again: Episodes) -> float | None:
    shared = min(stored.steps[0], again.steps[0]) + 1
    apart = np.abs(stored.frames(0)[:shared] - again.frames(0)[:shared])[..., [X, Y]].max(axis=(1, 2)) > _SAME_PLACE
    return float(again.times[0, apart.argmax()]) if apart.any() else None
