"""The sets of bugs. The search may be tuned on two; the third is only for reporting, and is not to be read."""

from importlib import import_module

from carla_ast.errors import InputError

from .bug import Bug
from .case import Case

DEVELOPMENT, FURTHER, HELD_OUT = SETS = "development", "further_development", "held_out"


def cases(bug_set: str = DEVELOPMENT) -> list[Case]:
    return import_module(f"{__package__}.{bug_set}").CASES


def bug_named(name: str) -> type[Bug]:
    for bug_set in SETS:
        if bug := import_module(f"{__package__}.{bug_set}").BUGS.get(name):
            return bug
    raise InputError(f"Unknown bug {name!r}.")


def places_of(bug: type[Bug]) -> list[tuple[str, str]]:
    """The base planners and scenarios in which it is known to cause a collision."""
    bug_set = bug.__module__.rpartition(".")[2]
    return sorted({(case.base, case.scenario) for case in cases(bug_set) if bug in case.bugs})
