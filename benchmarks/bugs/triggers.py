"""After how many planner steps a search first triggered each bug."""

import numpy as np

from carla_ast.entries import COLLISION
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import Results
from carla_ast.search.meter import Meter

from .attribution import due_to
from .bug import Bug
from .case import Case

_CHUNK = 32  # failures attributed at a time


class FailureLog:
    """Every collision that a meter sees from now on, with the planner steps spent by its end."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._records: list[Episodes] = []
        self._spent: list[int] = []
        meter.observers.append(self._observe)

    def steps_to_trigger(self, case: Case, bug: type[Bug]) -> int | None:
        for first in range(0, len(self._records), _CHUNK):
            due = due_to(case, bug, self._records[first : first + _CHUNK])
            if due.any():
                return self._spent[first + int(due.argmax())]
        return None

    def _observe(self, results: Results) -> None:
        calls = results.episodes.calls
        spent = self._meter.tally.planner_steps - calls.sum() + calls.cumsum()
        for row in np.flatnonzero(results.breaks(COLLISION)).tolist():
            self._records.append(results.episodes.single(row))
            self._spent.append(int(spent[row]))
