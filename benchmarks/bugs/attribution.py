"""Which bug a failure is due to, found by playing it again with other switches."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.simulation.trials import play
from carla_ast.state import Array

from .bug import Bug
from .case import Case
from .setups import setup_of


def attribute(case: Case, entries: Sequence[Entry]) -> Array:
    """bool [entries, bugs]: whether each is a collision with that bug alone, and none without any bug."""
    records = [entry.record for entry in entries]
    return np.column_stack([due_to(case, bug, records) for bug in case.bugs])


def survives_fix(case: Case, entries: Sequence[Entry]) -> Array:
    """bool [entries, bugs]: whether each is still a collision when only that bug is switched off."""
    records = [entry.record for entry in entries]
    return np.column_stack([collides(case, all_but(case, bug), records) for bug in case.bugs])


def all_but(case: Case, fixed: type[Bug]) -> list[type[Bug]]:
    return [bug for bug in case.bugs if bug is not fixed]


def due_to(case: Case, bug: type[Bug], records: Sequence[Episodes]) -> Array:
    """bool [records]. A failure of the base planner itself would otherwise count for every bug."""
    due = collides(case, [bug], records)
    rows = np.flatnonzero(due)
    due[rows] = ~collides(case, [], [records[row] for row in rows.tolist()])
    return due


def collides(case: Case, bugs: Iterable[type[Bug]], records: Sequence[Episodes]) -> Array:
    """bool [records]: whether the base planner with just these bugs is to blame for a collision in each."""
    if not records:
        return np.zeros(0, dtype=bool)
    setup = setup_of(case, bugs)
    rulebook, trials = rulebook_of(setup.world), replay_trials(setup.world, Episodes.join(records))
    with closing(setup.open()) as simulator:
        chunks = trials.in_chunks(simulator.capacity)
        return np.concatenate([rulebook.judge(chunk, play(simulator, chunk)).breaks(COLLISION) for chunk in chunks])
