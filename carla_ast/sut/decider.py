"""The planner's side of a driver. It needs no compiler, so a planner's own process starts quickly."""

import inspect
import math
import traceback
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from carla_ast.errors import InputError
from carla_ast.state import Array
from carla_ast.support.text import visible
from carla_ast.sut.contract import Observations

KEEP_ROUTE = math.nan  # as a steering angle
NO_CONTROLS = np.zeros((0, 2))
Request = Observations | tuple[Array, Array]  # to decide; or slots and seeds, to reset
_OUR_FOLDER = Path(__file__).parent


class Lost(str):
    """A fault that took the planner's whole process, so that any episode in flight, or none, may be its cause."""

    repeats = 3  # at one step of one episode, before the planner is blamed


class Hung(Lost):
    repeats = 2


class Killed(Lost):
    """By a signal that usually comes from outside."""

    repeats = 5


class HangError(TimeoutError):
    """Raised inside a planner that runs in our own process."""


class Traits(NamedTuple):
    """What a planner may say of itself, as attributes of its class or in its greeting."""

    episodes_at_once: int | None = None
    deterministic: bool = True

    @classmethod
    def of(cls, planner: Any) -> "Traits":
        stated = {name: getattr(planner, name) for name in cls._fields if hasattr(planner, name)}
        # A property or a slot has no value until there is an instance, and may be a setting of the planner's own.
        most, deterministic = cls(**{name: one for name, one in stated.items() if not inspect.isdatadescriptor(one)})
        if most is not None and (type(most) is not int or most < 1):
            raise InputError(f"The planner's episodes_at_once must be a whole number from 1, not {most!r:.80}.")
        if not isinstance(deterministic, bool):
            raise InputError(f"The planner's deterministic must be true or false, not {deterministic!r:.80}.")
        return cls(most, deterministic)


class Plan(NamedTuple):
    points: Array  # [points, 3]: time, x, y
    rear_axle: bool


class Reply(NamedTuple):
    controls: Array
    plans: dict[int, Plan]
    faults: dict[int, str]
    period: Any


class Decider(ABC):
    """Answers for every episode in flight. An episode's slot is its row in the simulator's batch."""

    def __init__(self) -> None:
        self.faults: dict[int, str] = {}  # by slot: what went wrong in the episodes that the planner failed
        self.plans: dict[int, Plan] = {}  # by slot: the trajectories among the latest answers
        self.period: Any = None  # the seconds between calls, if the planner names them
        self.traits = Traits()

    def reply_to(self, request: Request) -> Reply:
        self.faults, self.plans, controls = {}, {}, NO_CONTROLS
        if isinstance(request, Observations):
            controls = self._decide(request)
        else:
            self._reset(*request)
        return Reply(controls, self.plans, self.faults, self.period)

    def close(self) -> None:  # noqa: B027
        """Release what the planner holds."""

    @abstractmethod
    def _reset(self, slots: Array, seeds: Array) -> None:
        """Begin an episode in each slot."""

    @abstractmethod
    def _decide(self, seen: Observations) -> Array:
        """[n, 2]: finite acceleration, and steering or KEEP_ROUTE; zeros for a slot put in `plans` or `faults`."""


def planner_traceback(error: BaseException) -> str:
    """The traceback from where the planner's own code begins."""
    if isinstance(error, AttributeError | NameError):
        error.name = error.name and visible(error.name)  # Python's search for a near name fails on invalid Unicode
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [one for one in report.stack if not is_ours(one.filename) and "importlib" not in one.filename]
    text = visible("".join(report.format())).rstrip()
    return Hung(text) if isinstance(error, HangError) else text


def is_ours(file: str) -> bool:
    return Path(file).parent == _OUR_FOLDER
