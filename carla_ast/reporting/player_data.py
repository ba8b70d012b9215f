"""What the page's player needs: the road, the bodies, and each episode with its words and commands."""

import json
from collections import defaultdict
from itertools import zip_longest
from typing import Any

import numpy as np

from carla_ast.actors.classes import KIND_NAMES
from carla_ast.entries import Entry, Verdict
from carla_ast.judging.contact_words import describe_contact, describe_reaction
from carla_ast.reporting.carla_results import describe_check
from carla_ast.reporting.episode_lists import EpisodeList
from carla_ast.reporting.playback import Playback, playbacks
from carla_ast.reporting.scenery import scenery
from carla_ast.reporting.wording import command
from carla_ast.results.summary import Finding
from carla_ast.state import ACCELERATION, EGO, Array
from carla_ast.storage.run_folder import Run
from carla_ast.storage.validation_file import Check
from carla_ast.support.units import kmh

MOST_POSES = 300_000  # frames times actors, over all episodes; it keeps the page under 10 MB


def player_data(run: Run, lists: list[EpisodeList], checks: list[Check]) -> dict[str, Any]:
    world, chosen = run.world, _within_size(lists)
    shown = playbacks(world, list(chosen.values()))
    findings = defaultdict(list)
    for finding in run.summary.findings:
        for episode in finding.episodes:
            findings[episode].append(finding)
    in_carla = defaultdict(list)
    for check in checks:
        in_carla[check.episode].append(describe_check(check))
    return {
        "scenery": [{"colour": colour, "rings": [rounded(ring) for ring in rings]} for colour, rings in scenery(world)],
        "bodies": [
            {name: body[name].item() for name in ("half_length", "half_width", "radius", "adversary")}
            | {"kind": KIND_NAMES[body["kind"]]}
            for body in world.bodies
        ],
        "lists": [
            {
                "title": listing.title,
                "rule": listing.finding and listing.finding.rule,
                "stored": len(listing.entries),
                "episodes": [entry.episode for entry in listing.entries if entry.episode in chosen],
            }
            for listing in lists
        ],
        "episodes": {
            entry.episode: _motion(entry, playback)
            | _words(run, entry, None)
            | {"byRule": {one.rule: _under_rule(run, entry, one, playback) for one in findings[entry.episode]}}
            | {"carla": in_carla[entry.episode]}
            for entry, playback in zip(chosen.values(), shown, strict=True)
        },
    }


def rounded(values: Any, decimals: int = 2) -> Any:
    """As short JSON, with null for what is not finite."""
    values = np.round(values, decimals)
    finite = np.isfinite(values)
    return (values if finite.all() else np.where(finite, values, np.array(None))).tolist()


def _within_size(lists: list[EpisodeList]) -> dict[int, Entry]:
    """The first of every listing, then the second of each, and so on while there is room."""
    chosen, poses = {}, 0
    for rank in zip_longest(*(listing.entries for listing in lists)):
        for entry in filter(None, rank):
            chosen[entry.episode] = entry
            poses += entry.record.states[..., 0].size
        if poses > MOST_POSES:
            break
    return chosen


def _motion(entry: Entry, playback: Playback) -> dict[str, Any]:
    ghost = playback.ghost
    return {
        "times": rounded(playback.times, 3),
        "tracks": rounded(playback.poses.transpose(1, 2, 0)),
        "speed": rounded(playback.speeds[:, EGO]),
        "otherSpeed": rounded(playback.speeds[:, playback.focus]),
        "acceleration": _over_steps(playback.frames[1:, EGO, ACCELERATION]),
        "asked": _over_steps(playback.asked),
        "ttc": rounded(playback.ttc),
        "rss": (playback.dangerous.astype(int) + playback.improper).tolist(),
        "opensAt": rounded(playback.times[playback.climax], 3) if entry.near_miss else None,
        "focus": playback.focus,
        "heading": rounded(playback.heading, 4),
        "contact": entry.verdict != Verdict.NONE,
        "onset": rounded(entry.judgement["onset_time"], 3),
        "until": rounded(playback.times[-1], 3),
        "onsetName": "hazard",
        "braked": rounded(entry.judgement["brake_time"], 3),
        "ghost": ghost
        and {
            "times": rounded(ghost.times, 3),
            "track": rounded(ghost.poses.T),
            "speed": rounded(ghost.speeds),
            "spared": rounded(ghost.spared.T),
        },
    }


def _under_rule(run: Run, entry: Entry, finding: Finding, playback: Playback) -> dict[str, Any]:
    """What the page shows in place of the episode's own fields, while it is played as one of this finding."""
    violation = entry.violation_of(finding.rule)
    view = _words(run, entry, finding) | {"outcome": violation.account}
    if violation.actor and violation.actor == entry.record.struck[0]:
        return view
    focus, end = violation.actor or playback.focus, rounded(violation.end, 3)
    view |= {"onset": rounded(violation.onset, 3), "until": end, "opensAt": end, "onsetName": finding.rule}
    view |= {"focus": focus, "otherSpeed": rounded(playback.speeds[:, focus])}
    return view | {"reaction": "", "braked": None, "ghost": None}


def _over_steps(values: Array) -> Any:
    """A value for each frame, which holds until the next."""
    return rounded(np.append(values, values[-1] if len(values) else np.nan))


def _words(run: Run, entry: Entry, finding: Finding | None) -> dict[str, Any]:
    label = f"Episode {entry.episode}"
    if entry.verdict != Verdict.NONE:
        label += f", {kmh(entry.judgement['impact_speed'])}"
    elif entry.near_miss and not finding:
        label += f", TTC {entry.judgement['near_miss_ttc']:.2f} s"
    failed = f"The planner failed at {entry.record.times[0, -1]:.1f} s."
    return {
        "label": f"{label} (simplest)" if finding and finding.example == entry.episode else label,
        "outcome": failed if entry.fault else describe_contact(entry.judgement),
        "also": " ".join(each.account for each in entry.violations if not finding or each.rule != finding.rule),
        "reaction": describe_reaction(entry.judgement),
        "fault": entry.fault,
        "commands": _commands(run, entry, finding),
    }


def _commands(run: Run, entry: Entry, finding: Finding | None) -> list[tuple[str, str]]:
    folder, this_one = run.folder, ("--episode", entry.episode)
    commands = [("Debug it, and film it", command("replay", folder, *this_one))]
    if not entry.fault:
        export = command("export", folder, "--out", folder / f"export-{entry.episode}", *this_one)
        commands.append(("Export as OpenSCENARIO", export))
    if finding:
        scope = () if finding.example == entry.episode else ("--all",)
        commands.append(("Confirm in CARLA", command("validate", folder, "--finding", finding.number, *scope)))
    if finding or entry.fault:
        settings = run.summary.settings
        pairs = [f"--sut-arg={name}={json.dumps(value)}" for name, value in settings.sut_args.items()]
        commands.append(("Check your fix", command("check", folder, "--sut", settings.sut, *pairs)))
    return commands
