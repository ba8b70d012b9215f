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
from carla_ast.results.summary import Contrast, Finding
from carla_ast.state import ACCELERATION, EGO, Array
from carla_ast.storage.run_folder import Run
from carla_ast.storage.validation_file import Check
from carla_ast.support.units import kmh

MOST_POSES = 300_000  # frames times actors, over all episodes; it keeps the page under 10 MB


def player_data(run: Run, lists: list[EpisodeList], checks: list[Check]) -> dict[str, Any]:
    world, chosen = run.world, _within_size(lists)
    shown = dict(zip(chosen, playbacks(world, list(chosen.values())), strict=True))
    views: dict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
    for finding in run.summary.findings:
        for episode, rule in finding.failures.items():
            if episode in chosen:
                views[episode][finding.number] = _under_rule(run, chosen[episode], finding, rule, shown[episode])
        if contrast := finding.contrast:
            example = views[finding.example][finding.number]
            focus = example.get("focus", shown[finding.example].focus)
            example["contrast"] = contrast.model_dump()
            views[contrast.episode][finding.number] = _as_contrast(contrast, focus, shown[contrast.episode])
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
                "finding": listing.finding and listing.finding.number,
                "stored": len(listing.entries),
                "episodes": [entry.episode for entry in listing.entries if entry.episode in chosen],
            }
            for listing in lists
        ],
        "episodes": {
            episode: _motion(entry, shown[episode])
            | _words(run, entry, None)
            | {"byFinding": views[episode], "carla": in_carla[episode]}
            for episode, entry in chosen.items()
        },
    }


def rounded(values: Any, decimals: int = 2) -> Any:
    """As short JSON, with null for what is not finite."""
    values = np.round(values, decimals)
    finite = np.isfinite(values)
    return (values if finite.all() else np.where(finite, values, np.array(None))).tolist()


def _within_size(lists: list[EpisodeList]) -> dict[int, Entry]:
    """The first of every listing, then the second of each, and so on while there is room. A contrast is always in."""
    chosen, poses = {}, 0
    least = 1 + any(listing.finding and listing.finding.contrast for listing in lists)
    for rank, entries in enumerate(zip_longest(*(listing.entries for listing in lists)), 1):
        for entry in filter(None, entries):
            chosen[entry.episode] = entry
            poses += entry.record.states[..., 0].size
        if poses > MOST_POSES and rank >= least:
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


def _under_rule(run: Run, entry: Entry, finding: Finding, rule: str, playback: Playback) -> dict[str, Any]:
    """What the page shows in place of the episode's own fields, while it is played as one of this finding."""
    violation = entry.violation_of(rule)
    view = _words(run, entry, finding, rule) | {"outcome": violation.account}
    if violation.actor and violation.actor == entry.record.struck[0]:
        return view
    focus, end = violation.actor or playback.focus, rounded(violation.end, 3)
    view |= {"onset": rounded(violation.onset, 3), "until": end, "opensAt": end, "onsetName": rule}
    view |= {"focus": focus, "otherSpeed": rounded(playback.speeds[:, focus])}
    return view | {"reaction": "", "braked": None, "ghost": None}


def _as_contrast(contrast: Contrast, focus: int, playback: Playback) -> dict[str, Any]:
    words = {"label": f"Episode {contrast.episode} (passes)", "outcome": "The planner passes this similar episode."}
    return words | {"reaction": contrast.difference, "focus": focus, "otherSpeed": rounded(playback.speeds[:, focus])}


def _over_steps(values: Array) -> Any:
    """A value for each frame, which holds until the next."""
    return rounded(np.append(values, values[-1] if len(values) else np.nan))


def _words(run: Run, entry: Entry, finding: Finding | None, rule: str | None = None) -> dict[str, Any]:
    label = f"Episode {entry.episode}"
    if entry.verdict != Verdict.NONE:
        label += f", {kmh(entry.judgement['impact_speed'])}"
    elif entry.near_miss and not finding:
        label += f", TTC {entry.judgement['near_miss_ttc']:.2f} s"
    if finding and finding.example == entry.episode:
        label += " (simplest)"
    elif finding and entry.episode not in finding.episodes:
        label += " (with another cause)" if rule == finding.rule else f" ({rule})"
    failed = f"The planner failed at {entry.record.times[0, -1]:.1f} s."
    return {
        "label": label,
        "outcome": failed if entry.fault else describe_contact(entry.judgement),
        "also": " ".join(each.account for each in entry.violations if each.rule != rule),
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
