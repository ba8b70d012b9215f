"""A run's failures as OpenSCENARIO."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from carla_ast.entries import Entry, Verdict
from carla_ast.episodes import Ending
from carla_ast.errors import InputError
from carla_ast.exporting import esmini, scenario_runner
from carla_ast.exporting.clip import Facts, actor_names, clip_of, route_of
from carla_ast.exporting.folder import EXPORT, INDEX_NAME, ROAD_NAME, write_export
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Finding
from carla_ast.scenario.opendrive import carla_town, opendrive
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run, load_run

PLAYERS = {"esmini": esmini, "scenario-runner": scenario_runner}


def export(
    run: str | Path | Run,
    *,
    out: str | Path,
    player: str = "esmini",
    findings: Sequence[int] = (),
    episodes: Sequence[int] = (),
    all_failures: bool = False,
    near_misses: bool = False,
    contrasts: bool = False,
    replay_ego: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> list[Path]:
    """Write the example of each finding, or what is asked for, to the folder `out`. Returns the .xosc files.

    The other actors follow their recorded paths. The ego is left to your planner, unless `replay_ego`. With
    `contrasts`, each finding's example has beside it the similar episode in which the planner passes.
    """
    typed, player = player, player.strip().lower().replace("_", "-")
    if player not in PLAYERS:
        raise InputError(f"Unknown player {typed!r}. Known players: {', '.join(PLAYERS)}.")
    run, folder, writer = load_run(run), Path(out).expanduser(), PLAYERS[player]
    chosen = _choose(run, findings, episodes, all_failures, near_misses)
    paired = {
        _finding_file(one.number, "-contrast"): (one.number, one.contrast)
        for one in run.summary.findings
        if contrasts and one.contrast and _finding_file(one.number) in chosen
    }
    chosen |= {name: run.entries[contrast.episode] for name, (_, contrast) in paired.items()}
    console = plain_console()
    console.quiet, console.soft_wrap = quiet, True
    if not chosen:
        wanted = "near miss" if near_misses else "failure"
        console.print(f"Nothing to export: {run.folder} holds no {wanted}. --episode N takes any stored episode.")
        return []

    town = carla_town(run.world) if writer is scenario_runner else None
    road, route = town or ROAD_NAME, route_of(run.world)
    files = {} if town else {ROAD_NAME: opendrive(run.world).encode()}
    files |= {path.name: path.read_bytes() for path in writer.SHIPPED_FILES}
    # An episode that breaks several rules goes under the most harmful, unless its file is named for a finding.
    finding_of: dict[int, tuple[Finding, str]] = {}
    for finding in run.summary.findings:
        for episode, rule in finding.failures.items():
            if episode not in finding_of or (finding_of[episode][1] == rule and episode in finding.episodes):
                finding_of[episode] = finding, rule
    named = {_finding_file(finding.number): (finding, finding.rule) for finding in run.summary.findings}
    rows = []
    for name, entry in chosen.items():
        facts = _facts(run, entry)
        if name in paired:
            facts |= {"contrast_of_finding": paired[name][0], "difference": paired[name][1].difference}
        elif owner := named.get(name) or finding_of.get(entry.episode):
            finding, violation = owner[0], entry.violation_of(owner[1])
            facts |= {"finding": finding.number, "rule": violation.rule, "cause": finding.sentence}
            facts |= {"onset_time": round(violation.onset, 4), "violation_time": round(violation.end, 4)}
        # ScenarioRunner names files after the title and reads a prefix in it, so it holds none of the user's text.
        clip = clip_of(run.world, route, entry.record, f"carla-ast episode {entry.episode}", facts)
        files[name] = writer.write(clip, road, replay_ego)
        rows.append({"file": name, **facts})
    play = writer.COMMAND.format(file="FILE")
    index = {"player": player, "road": road, "replay_ego": replay_ego, "play": play, "scenarios": rows}
    files[INDEX_NAME] = (json.dumps(index, indent=1) + "\n").encode()
    with ResultFolder(folder, EXPORT) as locked:
        write_export(locked, files, overwrite)

    paths = [folder / name for name in chosen]
    ego = "replays its recorded motion" if replay_ego else "is left to your planner (--replay-ego shows the failure)"
    console.print(f"Wrote {len(paths):,} scenario{'s' * (len(paths) > 1)} for {player} to {folder}. The ego {ego}.")
    console.print(f"To play one:\n  {writer.COMMAND.format(file=shlex.quote(str(paths[0].resolve())))}")
    return paths


def _choose(
    run: Run, findings: Sequence[int], episodes: Sequence[int], all_failures: bool, near_misses: bool
) -> dict[str, Entry]:
    """By file name."""
    examples = {finding.number: finding.example for finding in run.summary.findings}
    for what, asked, known in (("finding", findings, examples), ("stored episode", episodes, run.entries)):
        if missing := [number for number in asked if number not in known]:
            some = ", ".join(map(str, list(known)[:12])) + ", ..." * (len(known) > 12)
            raise InputError(f"The run in {run.folder} has no {what} {missing[0]}. It has: {some or 'none'}.")
    if not (findings or episodes or all_failures or near_misses):
        findings = list(examples)
    episodes = sorted({*episodes, *(entry.episode for entry in run.failures if all_failures)})
    chosen = {_finding_file(number): run.entries[examples[number]] for number in findings}
    chosen |= {f"episode-{number}.xosc": run.entries[number] for number in episodes}
    return chosen | {
        f"near-miss-{n}.xosc": entry for n, entry in run.entries.items() if near_misses and entry.near_miss
    }


def _finding_file(number: int, suffix: str = "") -> str:
    return f"finding-{number}{suffix}.xosc"


def _facts(run: Run, entry: Entry) -> Facts:
    settings, record = run.summary.settings, entry.record
    facts: Facts = {
        "verdict": entry.verdict.label,
        "episode": entry.episode,
        "episode_seed": int(record.seeds[0]),
        "seed": settings.seed,
        "scenario": settings.scenario,
        "planner": settings.sut,
        "method": settings.method,
        "simulator": settings.simulator,
        "carla_ast_version": run.summary.versions.get("carla-ast", "unknown"),
    }
    if run.world.scenario.place:
        facts["site"] = run.world.scenario.place.site or "first"
    if record.endings[0] == Ending.CONTACT:
        facts["struck"] = actor_names(run.world)[record.struck[0]]
        facts["contact_time"] = round(float(record.times[0, record.steps[0]]), 4)
        facts["impact_speed"] = round(float(entry.judgement["impact_speed"]), 3)
    if entry.near_miss:
        facts["near_miss_ttc"] = round(float(entry.judgement["near_miss_ttc"]), 3)
    if entry.verdict == Verdict.AVOIDABLE:
        facts["kind"] = entry.kind
    return facts
