"""A run's stored episodes, sorted into the lists that a reader chooses from."""

from typing import Literal, NamedTuple

import numpy as np

from carla_ast.entries import Entry
from carla_ast.judging.contact_words import ACQUITTALS
from carla_ast.results.summary import Fault, Finding
from carla_ast.storage.run_folder import Run
from carla_ast.support.units import count

_MOST_FAULT_LISTS = 5


class EpisodeList(NamedTuple):
    section: Literal["finding", "fault", "near_miss", "acquittal"]
    title: str
    entries: list[Entry]  # the one to show first, first
    finding: Finding | None = None


def episode_lists(run: Run) -> list[EpisodeList]:
    found = [EpisodeList("finding", each.sentence, _episodes_of(run, each), each) for each in run.summary.findings]
    found += [*_faults(run), _near_misses(run)]
    for verdict, reason in ACQUITTALS.items():
        entries = [
            entry for entry in run.entries.values() if entry.verdict.label == verdict and not entry.contact_blamed
        ]
        found.append(EpisodeList("acquittal", f"{verdict.capitalize()}: {reason}", entries))
    return [listing for listing in found if listing.entries]


def _near_misses(run: Run) -> EpisodeList:
    entries = [entry for entry in run.entries.values() if entry.near_miss]
    entries.sort(key=lambda entry: entry.judgement["near_miss_ttc"])
    return EpisodeList("near_miss", f"The {count(len(entries), 'closest call')}, by time to collision", entries)


def _faults(run: Run) -> list[EpisodeList]:
    faults = run.summary.faults
    found = [EpisodeList("fault", fault.sentence[:200], _members(run, fault)) for fault in faults[:_MOST_FAULT_LISTS]]
    rest = [entry for fault in faults[_MOST_FAULT_LISTS:] for entry in _members(run, fault)]
    return [*found, EpisodeList("fault", "Other faults", rest)]


def _episodes_of(run: Run, finding: Finding) -> list[Entry]:
    """Its example and that one's contrast come first, and the failures that are not wholly its own last."""
    own = _members(run, finding)
    contrast = [run.entries[finding.contrast.episode]] if finding.contrast else []
    rest = [run.entries[episode] for episode in list(finding.failures)[len(finding.episodes) :]]
    return [*own[:1], *contrast, *own[1:], *rest]


def _members(run: Run, group: Finding | Fault) -> list[Entry]:
    """The example, and then the hardest impacts."""
    entries = [run.entries[episode] for episode in group.episodes if episode in run.entries]
    return sorted(
        entries, key=lambda entry: (entry.episode != group.example, -np.nan_to_num(entry.judgement["impact_speed"]))
    )
