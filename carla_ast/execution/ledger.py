"""Which trials are still to be played, within the budget, when some are lost and must be played again."""

import heapq
from collections.abc import Iterator

import numpy as np

from carla_ast.episodes import Ending, Episodes
from carla_ast.errors import SimulatorError
from carla_ast.execution.runner import Played
from carla_ast.state import Array
from carla_ast.sut.decider import Lost

_TRIES_PER_REPEAT = 5  # a planner that is lost on every try is blamed too, though at no one step


class Unreachable(Lost):
    """The worker itself was lost, which says nothing about the planner."""


class Ledger:
    def __init__(self, longest: Array, budget: float) -> None:
        """`longest` has the most calls that each trial can take."""
        self._reach = np.concatenate([[0], np.cumsum(longest)])
        self._unreserved = budget
        self._fresh = self._reported = 0  # the first trial that has not been handed out; and not been reported
        self._again: list[int] = []  # a heap
        self._losses: dict[int, list[Played]] = {}  # by trial
        self._finished: dict[int, Played] = {}  # by first trial

    @property
    def fresh(self) -> int:
        """How many have not been handed out."""
        return len(self._reach) - 1 - self._fresh

    def claim(self, most: int) -> slice | None:
        """The next trials that the budget covers. A lost one comes first, and alone, so that it shares no blame."""
        first, most = (self._again[0], 1) if self._again else (self._fresh, min(most, self.fresh))
        affordable = int(np.searchsorted(self._reach, self._reach[first] + self._unreserved, side="right")) - 1
        end = min(first + most, affordable)
        if end <= first:
            return None
        if self._again:
            heapq.heappop(self._again)
        else:
            self._fresh = end
        self._unreserved -= self._reach[end] - self._reach[first]
        return slice(first, end)

    def settle(self, claimed: slice, played: Played) -> bool:
        """Returns whether any episode was lost."""
        self._unreserved += self._reach[claimed.stop] - self._reach[claimed.start] - played.episodes.calls.sum()
        lost = any(isinstance(fault, Lost) for fault in played.faults.values())
        if not lost and claimed.start not in self._losses:
            self._finished[claimed.start] = played
            return False
        for row in range(played.episodes.size):
            trial, fault = claimed.start + row, played.faults.get(row)
            one = Played(played.episodes.take(slice(row, row + 1)), {0: fault} if fault else {})
            if isinstance(fault, Lost) and not self._is_to_blame(trial, one, fault):
                self._losses.setdefault(trial, []).append(one)
                heapq.heappush(self._again, trial)
            else:
                self._finish(trial, one)
        return lost

    def abandon_lost(self) -> None:
        """Give up those that wait for another try."""
        for trial in self._again:
            last = self._losses[trial].pop().episodes
            self._finish(trial, Played(last._replace(endings=np.array([Ending.ABANDONED.value])), {}))
        self._again = []

    def ready(self) -> Iterator[Played]:
        """The episodes that are next in order, if any are finished."""
        parts, first = [], self._reported
        faults: dict[int, str] = {}
        while part := self._finished.pop(self._reported, None):
            faults |= {self._reported - first + row: fault for row, fault in part.faults.items()}
            self._reported += part.episodes.size
            parts.append(part)
        if parts:
            yield Played(Episodes.join([part.episodes for part in parts]), faults, sum(part.reruns for part in parts))

    def _is_to_blame(self, trial: int, latest: Played, fault: Lost) -> bool:
        tries = [*self._losses.get(trial, []), latest]
        hopeless = len(tries) >= _TRIES_PER_REPEAT * fault.repeats
        if isinstance(fault, Unreachable):
            if hopeless:
                raise SimulatorError(f"A worker was lost {len(tries)} times in a row:\n{fault}")
            return False
        places = [(type(one.faults[0]), one.episodes.steps[0]) for one in tries[-fault.repeats :]]
        return hopeless or places == [places[-1]] * fault.repeats

    def _finish(self, trial: int, last: Played) -> None:
        earlier = self._losses.pop(trial, [])
        calls = last.episodes.calls + sum(one.episodes.calls[0] for one in earlier)
        reruns = bool(earlier) and not last.faults
        self._finished[trial] = Played(last.episodes._replace(calls=calls), last.faults, int(reruns))
