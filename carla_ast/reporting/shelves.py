"""A run's stored episodes, sorted into the lists that a reader chooses from."""

from typing import Literal, NamedTuple

from carla_ast.reporting.wording import ACQUITTALS, count
from carla_ast.search.repository import Entry
from carla_ast.storage.run_folder import Run
from carla_ast.summary import Fault, Finding

_MOST_FAULT_SHELVES = 5


class Shelf(NamedTuple):
    section: Literal["finding", "fault", "near_miss", "acquittal"]
    title: str
    entries: list[Entry]  # the one to show first, first
    finding: Finding | None = None


def shelves(run: Run) -> list[Shelf]:
    found = [Shelf("finding", each.sentence, _members(run, each), each) for each in run.summary.findings]
    found += [*_faults(run), _near_misses(run)]
    for verdict, reason in ACQUITTALS.items():
        entries = [entry for entry in run.entries.values() if entry.verdict.label == verdict]
        found.append(Shelf("acquittal", f"{verdict.capitalize()}: {reason}", entries))
    return [shelf for shelf in found if shelf.entries]


def _near_misses(run: Run) -> Shelf:
    entries = [entry for entry in run.entries.values() if entry.near_miss]
    entries.sort(key=lambda entry: entry.judgement["near_miss_ttc"])
    return Shelf("near_miss", f"The {count(len(entries), 'closest call')}, by time to collision", entries)


def _faults(run: Run) -> list[Shelf]:
    faults = run.summary.faults
    found = [Shelf("fault", fault.sentence[:200], _members(run, fault)) for fault in faults[:_MOST_FAULT_SHELVES]]
    rest = [entry for fault in faults[_MOST_FAULT_SHELVES:] for entry in _members(run, fault)]
    return [*found, Shelf("fault", "Other faults", rest)]


def _members(run: Run, group: Finding | Fault) -> list[Entry]:
    """The example, and then the hardest impacts."""
    entries = [run.entries[episode] for episode in group.episodes if episode in run.entries]
    return sorted(entries, key=lambda entry: (entry.episode != group.example, -entry.judgement["impact_speed"]))
