"""A case: a base planner with some bugs switched on, in a scenario."""

from collections.abc import Sequence
from typing import NamedTuple

from .bug import Bug

Planting = tuple[str, str, Sequence[type[Bug]]]  # base planner, scenario, bugs


class Case(NamedTuple):
    name: str
    base: str
    scenario: str
    bugs: tuple[type[Bug], ...]

    @property
    def sut_args(self) -> dict[str, list[str]]:
        return {"bugs": [bug.name for bug in self.bugs]}


def cases_of(prefix: str, plantings: Sequence[Planting]) -> list[Case]:
    """Each planting as a case, and then each bug alone: by turns in the first and in the last planting that has it."""
    several = [
        Case(f"{prefix}-four-{number}", base, scenario, tuple(bugs))
        for number, (base, scenario, bugs) in enumerate(plantings, 1)
    ]
    alone = []
    for number, bug in enumerate(dict.fromkeys(bug for case in several for bug in case.bugs), 1):
        home = [case for case in several if bug in case.bugs][0 if number % 2 else -1]
        alone.append(home._replace(name=f"{prefix}-one-{number}", bugs=(bug,)))
    return several + alone
