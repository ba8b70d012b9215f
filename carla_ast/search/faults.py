"""A planner's faults: when they end the run, and how they are grouped."""

import re
from collections.abc import Iterable

from carla_ast.entries import Entry
from carla_ast.episodes import Ending
from carla_ast.errors import PlannerError
from carla_ast.execution.runner import Played
from carla_ast.results.summary import Fault
from carla_ast.sut.decider import Hung

_PATIENCE_AT_FIRST, _PATIENCE_LATER = 20, 200  # faults in a row; before any episode has worked, and after
_HOPELESS = 7  # what a fault counts for that comes before the first answer, or wastes a time-out


class AlwaysFailsError(PlannerError):
    """There is no use in going on with this planner."""


class FaultWatch:
    def __init__(self) -> None:
        self._patience, self._weight, self._in_a_row = _PATIENCE_AT_FIRST, 0, 0

    def check(self, played: Played, first_episode: int) -> None:
        """Called with each chunk once it has been kept."""
        episodes = played.episodes
        for row in range(episodes.size) if played.faults else [0]:
            if row in played.faults:
                hopeless = episodes.steps[row] == 0 or isinstance(played.faults[row], Hung)
                self._weight += _HOPELESS if hopeless else 1
                self._in_a_row += 1
            elif episodes.size and episodes.endings[row] != Ending.RUNNING:
                self._patience, self._weight, self._in_a_row = _PATIENCE_LATER, 0, 0
        if self._weight >= self._patience and played.faults:
            row = max(played.faults)
            time = episodes.times[row, episodes.steps[row]]
            raise AlwaysFailsError(
                f"The planner failed {self._in_a_row:,} times in a row, so the run stopped early.\n"
                f"It failed in episode {first_episode + row}, at {time:.2f} s:\n{played.faults[row]}"
            )


def group_faults(entries: Iterable[Entry]) -> list[Fault]:
    """The most frequent first."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.fault:
            groups.setdefault(fault_signature(entry), []).append(entry)
    faults = []
    for members in sorted(groups.values(), key=len, reverse=True):
        example = min(members, key=lambda entry: entry.record.steps[0])
        faults.append(
            Fault(sentence=_last_line(example), episodes=[e.episode for e in members], example=example.episode)
        )
    return faults


def fault_signature(entry: Entry) -> str:
    """Two faults are the same if their last lines are, whatever numbers are in them."""
    return re.sub(r"-?\d[\d.e+-]*", "", _last_line(entry))


def _last_line(entry: Entry) -> str:
    return (entry.fault or "").rstrip().rpartition("\n")[2]
