"""A run's stored episodes, sorted into the lists that a reader chooses from."""

from collections import defaultdict
from typing import Literal, NamedTuple

from carla_ast.reporting.wording import ACQUITTALS, count
from carla_ast.search.repository import Entry
from carla_ast.storage.run_folder import Run
from carla_ast.summary import Finding

_MOST_FAULT_SHELVES = 5


class Shelf(NamedTuple):
    section: Literal["finding", "fault", "near_miss", "acquittal"]
    title: str
    entries: list[Entry]  # the one to show first, first
    finding: Finding | None = None


def shelves(run: Run) -> list[Shelf]:
    found = [_finding(run, finding) for finding in run.summary.findings] + _faults(run) + [_near_misses(run)]
    for verdict, reason in ACQUITTALS.items():
        entries = [entry for entry in run.entries.values() if entry.verdict.label == verdict]
        found.append(Shelf("acquittal", f"{verdict.capitalize()}: {reason}", entries))
    return [shelf for shelf in found if shelf.entries]


def _finding(run: Run, finding: Finding) -> Shelf:
    entries = [run.entries[episode] for episode in finding.episodes if episode in run.entries]
    entries.sort(key=lambda entry: (entry.episode != finding.example, -entry.judgement["impact_speed"]))
    return Shelf("finding", finding.sentence, entries, finding)


def _near_misses(run: Run) -> Shelf:
    entries = [entry for entry in run.entries.values() if entry.near_miss]
    entries.sort(key=lambda entry: entry.judgement["near_miss_ttc"])
    return Shelf("near_miss", f"The {count(len(entries), 'closest call')}, by time to collision", entries)


def _faults(run: Run) -> list[Shelf]:
    by_message = defaultdict(list)
    for entry in run.entries.values():
        if entry.fault:
            by_message[entry.fault.strip().splitlines()[-1][:200]].append(entry)
    found = [Shelf("fault", message, entries) for message, entries in by_message.items()]
    found.sort(key=lambda shelf: -len(shelf.entries))
    rest = [entry for shelf in found[_MOST_FAULT_SHELVES:] for entry in shelf.entries]
    return [*found[:_MOST_FAULT_SHELVES], Shelf("fault", "Other faults", rest)]
